"""The three kinds of results folder."""

import json
import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from undula.datasets import open_dataset

_NOT_MONITORS = ("checkpoint.h5", "sweep.h5", "*.views.h5")


class Folder(Mapping[str, xr.Dataset]):
    """A results folder, as a mapping from the name of each monitor to its data. Each look-up reads the file anew."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).absolute()

    def __getitem__(self, name: str) -> xr.Dataset:
        if name not in self:
            raise KeyError(f"{self.folder} has no monitor {name!r}; it has {', '.join(self) or 'none'}")
        return open_dataset(self.folder / f"{name}.h5")

    def __contains__(self, name: object) -> bool:
        return name in list(self)

    def __iter__(self) -> Iterator[str]:
        paths = [self.folder / name for name in self._own_names()]
        files = [path for path in paths if path.suffix == ".h5" and path.is_file()]
        return (path.stem for path in files if not any(map(path.match, _NOT_MONITORS)))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"<undula.{type(self).__name__} {str(self.folder)!r}: {', '.join(self)}>"

    @property
    def input(self) -> dict[str, Any]:
        """The input with its overrides and defaults. It can be changed and run again."""
        return tomllib.loads(self._text("input.toml"))

    @property
    def summary(self) -> dict[str, Any]:
        """How the run went."""
        summary: dict[str, Any] = json.loads(self._text("summary.json"))
        return summary

    def _text(self, name: str) -> str:
        if not (self.folder / name).exists():
            why = "the run has not ended" if isinstance(self, Run) else "each of its cases or levels has its own"
            raise FileNotFoundError(f"{self.folder} has no {name}; {why}")
        return (self.folder / name).read_text(encoding="utf-8")

    def _own_names(self) -> list[str]:
        """The program's list of its files. A copy made with `cp DIR/*` lacks it."""
        listing = self.folder / ".undula-files"
        return sorted(listing.read_text(encoding="utf-8").splitlines() if listing.exists() else os.listdir(self.folder))

    def _numbered(self, prefix: str) -> dict[int, "Run"]:
        numbers = {path.name.removeprefix(prefix): path for path in self.folder.glob(f"{prefix}*/")}
        return {int(n): Run(numbers[n]) for n in sorted(filter(str.isdecimal, numbers), key=int)}


class Run(Folder):
    """One run."""


class Sweep(Folder):
    """Many runs. Its monitors have the varied keys as their first dimensions."""

    @property
    def table(self) -> xr.Dataset:
        """Each case's number, status, errors and results, over the varied keys."""
        return open_dataset(self.folder / "sweep.h5")

    @property
    def cases(self) -> dict[int, Run]:
        """The cases that have started, by number."""
        return self._numbered("case_")


class Convergence(Folder):
    """A convergence study. The monitors are those of its levels."""

    @property
    def table(self) -> xr.Dataset:
        """`error` and `order` by level and field, with each level's `cells` and `step`."""
        rows = pd.read_csv(self.folder / "convergence.csv", dtype={"field": str})
        rows["level"] = rows.groupby("field").cumcount()
        table = xr.Dataset.from_dataframe(rows.set_index(["level", "field"]))
        return table.assign_coords({name: table[name].isel(field=0, drop=True) for name in ("cells", "step")})

    @property
    def levels(self) -> dict[int, Run]:
        """From the coarsest, which is 0."""
        return self._numbered("level_")


def load(folder: str | os.PathLike[str]) -> Folder:
    """The results in a folder, finished or not: a `Run`, a `Sweep` or a `Convergence`."""
    path = Path(folder)
    if (path / "sweep.csv").exists() or Sweep(path).cases:
        return Sweep(path)
    if (path / "convergence.csv").exists() or Convergence(path).levels:
        return Convergence(path)
    if not (path / "input.toml").is_file():
        raise FileNotFoundError(f"{path} is not a results folder: it has no input.toml, sweep.csv or convergence.csv")
    return Run(path)
