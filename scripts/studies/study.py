"""What the worked studies share: their options, and how they end."""

import argparse
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

import undula


@dataclass(frozen=True)
class Check:
    what: str
    error: float
    limit: float

    @property
    def is_met(self) -> bool:
        return bool(self.error <= self.limit)


@dataclass(frozen=True)
class Study:
    arguments: argparse.Namespace

    @property
    def quick(self) -> bool:
        return bool(self.arguments.quick)

    def options(self, name: str) -> undula.Options:
        """For one call of the program, whose results go to a folder of that name."""
        given = self.arguments
        options = undula.Options(
            output=given.output / name, overwrite=given.overwrite, resume=given.resume, verbose=given.verbose
        )
        if given.ranks is not None:
            options["ranks"] = given.ranks
        return options


def conduct(name: str, about: str | None, work: Callable[[Study], tuple[Figure, list[Check]]]) -> Path:
    """Does the work, and returns the path of its figure; or ends with status 1 if a check fails."""
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("--output", type=Path, default=Path(f"{name}.out"), help="the folder for runs and the figure")
    parser.add_argument("--ranks", type=int, help="run under mpirun")
    parser.add_argument("--quick", action="store_true", help="fewer or coarser runs")
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("UNDULA_DATA", "."), help="the folder of public data"
    )
    parser.add_argument("--verbose", action="store_true", help="show the program's progress")
    earlier = parser.add_mutually_exclusive_group()
    earlier.add_argument("--overwrite", action="store_true", help="replace earlier results")
    earlier.add_argument("--resume", action="store_true", help="run only what is left")
    arguments = parser.parse_args()
    path: Path = arguments.output / f"{name}.png"
    if path.exists() and not (arguments.overwrite or arguments.resume):
        parser.error(f"{path} exists; replace it with --overwrite, or choose another --output")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        figure, checks = work(Study(arguments))
    except undula.UndulaError as error:
        parser.exit(error.status or 2, f"error: {error}\n")
    figure.savefig(path, dpi=120)
    for check in checks:
        verdict = "within" if check.is_met else "BEYOND"
        print(f"{check.what}: {check.error:.2e}, {verdict} the limit of {check.limit:g}")
    print(f"written to {path}")
    if not all(check.is_met for check in checks):
        sys.exit(1)
    return path
