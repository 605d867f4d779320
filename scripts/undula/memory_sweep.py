"""The cases of a sweep in this process, and their results."""

import functools
import itertools
import json
import os
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from undula.commands import Cases, require_list
from undula.memory_results import RunInMemory, dataset_of
from undula.results import Run, Sweep

Assignments = list[tuple[str, Any]]


@dataclass
class Factor:
    """One dimension of a sweep: the keys that each of its entries sets, and the coordinates along it."""

    dimension: str
    entries: list[Assignments]
    labels: dict[str, list[Any]] = field(default_factory=dict)


def factors_of(
    vary: Mapping[str, Iterable[Any]] | None, cases: Cases | None, engine: Any, lend: Callable[[str, Any], Any]
) -> list[Factor]:
    """`lend` gives a key's value as the engine takes it."""
    factors = []
    if isinstance(cases, str | os.PathLike):
        columns = engine.read_cases(os.fspath(cases))
        rows = zip(*(cells for _, _, cells in columns), strict=True)
        entries = [
            [(key, cell.encode()) for (key, is_key, _), cell in zip(columns, row, strict=True) if is_key and cell]
            for row in rows
        ]
        labels = {key: [_value_in(cell) if is_key else cell for cell in cells] for key, is_key, cells in columns}
        factors.append(Factor("row", entries, labels))
    elif cases is not None:
        given = cases.to_dict("records") if isinstance(cases, pd.DataFrame) else cases
        named = [
            {engine.spelled(str(key)): value for key, value in row.items() if not _is_blank(value)} for row in given
        ]
        labels = {key: [row.get(key, np.nan) for row in named] for row in named for key in row}
        entries = [[(key, lend(key, value)) for key, value in row.items() if not engine.is_label(key)] for row in named]
        factors.append(Factor("row", entries, labels))
    for name, values in (vary or {}).items():
        key, listed = engine.spelled(name), list(require_list(name, values))
        factors.append(Factor(key, [[(key, lend(key, value))] for value in listed], {key: listed}))
    return factors


def combinations(factors: list[Factor]) -> list[Assignments]:
    return [list(itertools.chain(*entries)) for entries in itertools.product(*(each.entries for each in factors))]


class SweepInMemory(Sweep):
    """A `Sweep` without a folder. `runs` has each case's summary and recorded input."""

    def __init__(
        self, records: dict[str, Any], runs: list[tuple[str, str]], factors: list[Factor], arrays: dict[str, Any]
    ) -> None:
        self._records = records
        self._runs = runs
        self._arrays = arrays
        self._sizes = {each.dimension: len(each.entries) for each in factors}
        self._coords = {
            key: (each.dimension, _coordinate(values)) for each in factors for key, values in each.labels.items()
        }
        self._coords = {name: (name, np.arange(size)) for name, size in self._sizes.items()} | self._coords
        self._datasets: dict[str, xr.Dataset] = {}

    def __getitem__(self, name: str) -> xr.Dataset:
        if name not in self._records:
            raise KeyError(f"the sweep has no monitor {name!r}; it has {', '.join(self)}")
        if name not in self._datasets:
            data = dataset_of(self._records[name], *self._runs[0])
            labels = {key: label for key, label in self._coords.items() if label[0] in data.dims}
            self._datasets[name] = data.assign_coords(labels)
        return self._datasets[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._records)

    def __repr__(self) -> str:
        return f"<undula.Sweep in memory: {', '.join(self)}>"

    def _text(self, name: str) -> str:
        raise FileNotFoundError(f"a sweep has no {name}; each of its cases has its own")

    @functools.cached_property
    def _rows(self) -> pd.DataFrame:
        summaries = [json.loads(summary) for summary, _ in self._runs]
        rows = [
            {"status": each["status"], "message": each.get("failure", "")}
            | {key: each[key] for key in ("errors", "results")}
            for each in summaries
        ]
        return pd.json_normalize(rows).fillna(np.nan)

    @property
    def table(self) -> xr.Dataset:
        """Each case's number, status, errors and results, over the varied keys."""
        columns = {"case": np.arange(len(self._runs))} | {name: self._rows[name].to_numpy() for name in self._rows}
        shape = list(self._sizes.values())
        return xr.Dataset(
            {name: (list(self._sizes), column.reshape(shape)) for name, column in columns.items()}, self._coords
        )

    @property
    def cases(self) -> dict[int, Run]:
        """By number. Their arrays are views of the sweep's."""
        return {number: _Case(self, number) for number in range(len(self._runs))}


class _Case(RunInMemory):
    def __init__(self, sweep: SweepInMemory, number: int) -> None:
        records = {name: record for name, record in sweep._records.items() if record[1].keys() >= sweep._sizes.keys()}
        super().__init__(records, *sweep._runs[number], sweep._arrays)
        self._sweep = sweep
        self._place = dict(zip(sweep._sizes, np.unravel_index(number, list(sweep._sizes.values())), strict=True))

    def _dataset(self, name: str) -> xr.Dataset:
        return self._sweep[name].isel(self._place, drop=True)


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, float) and np.isnan(value))


def _value_in(cell: str) -> Any:
    try:
        return tomllib.loads(f"value = {cell or 'nan'}")["value"]
    except tomllib.TOMLDecodeError:
        return cell


def _coordinate(values: list[Any]) -> np.ndarray[Any, Any]:
    """Numbers and texts stand for themselves, and arrays and tables for their places in the list."""
    if not all(np.isscalar(value) for value in values):
        return np.arange(len(values))
    return np.array(values)
