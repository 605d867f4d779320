"""Where the program and the examples are, in a checkout or after installing the wheel."""

import importlib.metadata
import os
from pathlib import Path

from undula.errors import UndulaError

_PACKAGE = Path(__file__).resolve().parent
_CHECKOUT = _PACKAGE.parents[1]

EXAMPLES = _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _CHECKOUT / "inputs"


def program() -> Path:
    """The program that `UNDULA` names, or else the checkout's build, or else the one that came with the wheel."""
    if named := os.environ.get("UNDULA"):
        if not Path(named).is_file():
            raise UndulaError(f"UNDULA is {named!r}, which is not a file; give the program's path, or unset it")
        return Path(named).resolve()
    built = _CHECKOUT / "build/bin/undula"
    if built.is_file():
        return built
    for wheel in importlib.metadata.distributions(name="undula"):
        for file in wheel.files or []:
            if file.match("bin/undula"):
                return Path(file.locate()).resolve()
    raise UndulaError(f"{built} does not exist; build it, install Undula with pip, or set UNDULA to the program's path")
