"""Turns Python values into the numbers, text, lists and tables of an input. Arrays become names, as files have."""

import datetime
import os
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr

from undula.errors import UndulaWarning

Input = str | os.PathLike[str] | Mapping[str, Any]
Overrides = Mapping[str, Any] | Sequence[str] | None


class Keys(NamedTuple):
    """The keys that take an array. Under any other, an array is a list of numbers."""

    fields: frozenset[str]
    series: frozenset[str]

    @classmethod
    def listed_in(cls, reference: str) -> Self:
        """By the program's own reference pages."""

        def of_types(types: str) -> frozenset[str]:
            return frozenset(re.findall(rf"^\| `(\w+)` \| (?:{types})\b", reference, re.MULTILINE))

        return cls(of_types("field|potential|Wigner function|amplitude|array"), of_types("signal|series"))


def check_overrides(overrides: Overrides, argument: str) -> None:
    if isinstance(overrides, str):
        raise TypeError(f"the {argument} are {overrides!r}; expected a dict, or a list of KEY=VALUE")
    for key in overrides or []:
        if not isinstance(key, str) or key.startswith("-") or (isinstance(overrides, Mapping) and "=" in key):
            raise ValueError(f"{key!r} is not the dotted path of a key, such as 'mesh.cells'")


def is_array(value: object) -> bool:
    return isinstance(value, xr.DataArray | pd.Series | np.generic) or hasattr(value, "__dlpack__")


def is_signal(key: str) -> bool:
    """A source's, or one of the Wigner solver's [signal.NAME] tables."""
    return key.endswith(".signal") or key.split(".")[:-1] == ["signal"]


def on_host(array: Any) -> Any:
    """A DataArray as it is, and any other array as NumPy's. Masked values become NaN."""
    if isinstance(array, xr.DataArray):
        return array
    if np.ma.isMaskedArray(array):
        return np.ma.filled(array.astype(float), np.nan)
    if hasattr(array, "detach"):  # PyTorch's.
        return array.detach().cpu().numpy()
    return np.asarray(array.get() if hasattr(array, "__cuda_array_interface__") and hasattr(array, "get") else array)


def plain(key: str, value: Any, store: Callable[[Any], str], keys: Callable[[], Keys]) -> Any:
    """The value of the dotted `key`. `store` takes the arrays of fields and signals, and gives each a name."""
    if hasattr(value, "isket") and hasattr(value, "full"):
        value = _in_number_states(key, value)
    table = value if isinstance(value, Mapping) else {"file": value}
    name = "signal" if is_signal(key) else key.rpartition(".")[2]
    if _is_labelled_series(name, table.get("file"), keys):
        value = _unlabelled_series(key, table)
    if isinstance(value, Mapping):
        return {part: plain(f"{key}.{part}".removeprefix("."), item, store, keys) for part, item in value.items()}
    if is_array(value):
        if isinstance(value.dtype, np.dtype) and value.dtype.kind in "cm":
            raise TypeError(f"{key} holds {value.dtype}; expected real numbers")
        if value.ndim > 0 and name == "file":
            return store(value)
        if value.ndim > 0 and (name in keys().fields or name in keys().series):
            return {"file": store(value)}
        array = np.asarray(on_host(value))
        value = (array.astype("datetime64[us]") if array.dtype.kind == "M" else array).tolist()
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, list | tuple | range):
        return [plain(key, item, store, keys) for item in value]
    if isinstance(value, os.PathLike):
        return str(Path(value).absolute())
    if not isinstance(value, str | int | float):
        shown = f"a {type(value).__name__}" if isinstance(value, pd.DataFrame | xr.Dataset) else repr(value)
        raise TypeError(f"{key} is {shown}; expected a real number, text, a path, a list, a dict or an array")
    return value


def _in_number_states(key: str, state: Any) -> dict[str, Any]:
    """The table of a QuTiP Qobj."""
    if key.rpartition(".")[2] not in ("initial", "target") or not (state.isket or state.isoper):
        raise TypeError(
            f"{key} is a Qobj of type {state.type}; only initial and target take one, a ket or a density matrix"
        )
    values = state.full().reshape(state.dims[0] if state.isket else state.dims[0] + state.dims[1])
    return {"kind": "ket" if state.isket else "matrix", "real": values.real.copy(), "imaginary": values.imag.copy()}


def _is_labelled_series(name: str, value: object, keys: Callable[[], Keys]) -> bool:
    """One name may be a series in one table and a field in another."""
    if not isinstance(value, xr.DataArray | pd.Series) or value.ndim == 0 or name not in keys().series:
        return False
    return name not in keys().fields or isinstance(value, pd.Series) or value.dims in (("time",), ("t",))


def _unlabelled_series(key: str, table: Mapping[str, Any]) -> Mapping[str, Any]:
    """With the times and units of a Series or a DataArray as keys. Those that are given already hold."""
    array = table["file"]
    if isinstance(array, pd.Series):
        counts_rows = isinstance(array.index, pd.RangeIndex) and (array.index.start, array.index.step) == (0, 1)
        times, of_times = None if counts_rows else array.index.to_numpy(), {}
    else:
        along = "time" if "time" in array.dims else array.dims[-1]
        array = array.transpose(..., along)
        is_timed = along in array.coords and (along in ("time", "t") or array[along].dtype.kind in "mM")
        times, of_times = (array[along].values, array[along].attrs) if is_timed else (None, {})
    labels: dict[str, Any] = {"array_unit": array.attrs["units"]} if array.attrs.get("units", "1") != "1" else {}
    if times is not None and not table.keys() & {"times", "every"}:
        if times.dtype.kind == "m":
            times, of_times = times / np.timedelta64(1, "s"), {"units": "s"}
            if "time_unit" in table:
                raise TypeError(f"{key} is indexed by timedeltas, which take no time_unit")
        labels["times"] = times
        if of_times.get("units", "1") != "1":
            labels["time_unit"] = of_times["units"]
    return labels | dict(table) | {"file": np.asarray(array)}


def labelled(array: xr.DataArray) -> xr.DataArray:
    """With only what the program heeds: its axes, its units, which way is up, and its coordinate system."""

    def meaning(variable: xr.DataArray) -> dict[str, Any]:
        kept = ("units", "positive", "standard_name", "GRIB_stepType")
        return {name: variable.attrs[name] for name in kept if name in variable.attrs}

    stated = meaning(array)
    coords: dict[Any, Any] = {
        dim: (dim, array[dim].values, meaning(array[dim])) for dim in array.dims if dim in array.coords
    }
    for name, each in array.coords.items():
        if each.ndim == 0 and each.attrs.keys() & {"crs_wkt", "spatial_ref", "grid_mapping_name"}:
            coords[name], stated["grid_mapping"] = ((), 0, each.attrs), name
    if not array.encoding and (stated.get("positive") == "down" or stated.get("units") in ("ft", "feet", "km/s")):
        # Arithmetic may keep attributes that it has made untrue, but drops the encoding.
        message = f"an array is converted by its attributes {meaning(array)}; drop them if that is done already"
        warnings.warn(message, UndulaWarning, stacklevel=2)
    return xr.DataArray(array.values, coords, array.dims, "values", stated)
