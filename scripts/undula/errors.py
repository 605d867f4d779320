"""The program's exit statuses, as exceptions."""

import inspect
import traceback
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from undula.results import Sweep


class UndulaError(Exception):
    """The program, or its launcher, ended with `status`. Whatever it wrote is in `folder`, for `load`."""

    def __init__(self, message: str, status: int | None = None, folder: Path | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.folder = folder


class InputError(UndulaError):
    """Status 2: bad input. Nothing was run, and no results were touched."""


class RunError(UndulaError):
    """Status 3: the run or some cases of a sweep failed, or a study missed its order."""

    result: "Sweep | None" = None  # Of a Simulation's cases, with NaN for those that failed.


class Stopped(UndulaError):
    """Status 75: it stopped with a checkpoint, and goes on with `resume=True`."""


class UndulaWarning(UserWarning):
    """A doubt that the program printed."""


BY_STATUS: dict[int, type[UndulaError]] = {2: InputError, 3: RunError, 75: Stopped}


def warn(doubts: Iterable[str]) -> None:
    """Each once, as of the line outside this package that called it."""
    frames = enumerate(traceback.walk_stack(inspect.currentframe()), 1)
    level = next((n for n, (frame, _) in frames if frame.f_globals.get("__package__") != __package__), 1)
    for doubt in dict.fromkeys(doubts):
        warnings.warn(doubt, UndulaWarning, stacklevel=level)
