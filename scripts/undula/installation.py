"""Where the program, the engine and the examples are, in a checkout or after installing the wheel."""

import functools
import importlib.machinery
import importlib.metadata
import importlib.util
import os
import sys
import threading
from pathlib import Path
from types import ModuleType

from undula.errors import UndulaError

_PACKAGE = Path(__file__).resolve().parent
_loading = threading.Lock()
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


def engine() -> ModuleType:
    """The compiled module: the wheel's, or else the one that was built beside the program."""
    with _loading:  # A second thread would find it half made.
        return _loaded_engine()


@functools.cache
def _loaded_engine() -> ModuleType:
    name = "_engine" + importlib.machinery.EXTENSION_SUFFIXES[0]
    path = _PACKAGE / name if (_PACKAGE / name).is_file() else program().parent / name
    spec = importlib.util.spec_from_file_location("undula._engine", path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise UndulaError(
            f"{path} does not exist; install Undula with pip, or install nanobind for this Python and build with "
            f"-DPython_EXECUTABLE={sys.executable}"
        )
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
