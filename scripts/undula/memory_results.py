"""The results of a run that wrote no file."""

import json
import tomllib
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from undula.datasets import tidied
from undula.installation import engine
from undula.results import Run


class RunInMemory(Run):
    """A `Run` without a folder. A monitor becomes a Dataset when it is first looked up."""

    def __init__(self, records: dict[str, Any], summary: str, recorded_input: str, arrays: dict[str, Any]) -> None:
        self._records = records
        self._summary = summary
        self._input = recorded_input
        self._arrays = arrays
        self._datasets: dict[str, xr.Dataset] = {}

    def __getitem__(self, name: str) -> xr.Dataset:
        if name not in self._records:
            raise KeyError(f"the run has no monitor {name!r}; it has {', '.join(self)}")
        if name not in self._datasets:
            self._datasets[name] = self._dataset(name)
        return self._datasets[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._records)

    def __repr__(self) -> str:
        return f"<undula.Run in memory: {', '.join(self)}>"

    @property
    def input(self) -> dict[str, Any]:
        """The input with its values and defaults, and with the arrays that were given. It can be run again."""

        def with_arrays(value: Any) -> Any:
            if isinstance(value, dict):
                return {name: with_arrays(item) for name, item in value.items()}
            if isinstance(value, list):
                return [with_arrays(item) for item in value]
            return self._arrays.get(value, value) if isinstance(value, str) else value

        tables: dict[str, Any] = with_arrays(tomllib.loads(self._input))
        return tables

    @property
    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = json.loads(self._summary)
        return summary

    def _dataset(self, name: str) -> xr.Dataset:
        return dataset_of(self._records[name], self._summary, self._input)


def dataset_of(record: Any, summary: str, recorded_input: str) -> xr.Dataset:
    arrays, coordinates, attributes, _ = record

    def variables(records: dict[str, Any]) -> dict[str, xr.Variable]:
        return {
            name: xr.Variable(
                dims,
                values.astype(np.int64) if is_integer else values,
                {key: text for key, text in attrs.items() if key != "coordinates"},
            )
            for name, (dims, values, attrs, is_integer) in records.items()
        }

    provenance = {
        "format_version": engine().format_version,
        "undula_version": engine().version,
        "solver": json.loads(summary)["solver"],
        "input": recorded_input,
    }
    return tidied(xr.Dataset(variables(arrays), variables(coordinates), provenance | attributes)).load()


def shared_among(communicator: Any, records: dict[str, Any]) -> dict[str, Any]:
    """Gives every rank all that the ranks have recorded. Collective."""
    from mpi4py import MPI

    for arrays, _, _, is_shared in records.values():
        for _, values, _, _ in arrays.values() if is_shared else []:
            # Each has zeros where the others wrote, so this joins the parts without rounding.
            communicator.Allreduce(MPI.IN_PLACE, values.reshape(-1).view(np.uint32), MPI.BOR)
    of_root = communicator.bcast({name: record for name, record in records.items() if not record[3]})
    return dict(sorted((records | of_root).items()))
