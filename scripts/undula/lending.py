"""Lends arrays to the engine through DLPack, without a copy where that can be."""

import copy
import itertools
from typing import Any

import numpy as np
import xarray as xr

from undula.values import labelled, on_host

_CUDA = 2  # DLPack's number for that kind of device.
_DEFAULT_STREAM = 1
_numbers = itertools.count(1)


class Loan:
    """The arrays of one call. Each has a name that no other has had, so the engine takes none for an earlier one."""

    def __init__(self, given: dict[str, Any] | None = None) -> None:
        """With what an earlier one was `given`, it lends the same again."""
        self.given = dict(given or {})
        self.lent = {name: _lent(array) for name, array in self.given.items()}

    def add(self, array: Any) -> str:
        name = f"<array {next(_numbers)}>"
        # A result's input must outlast the caller's changes to the array, as a loop of descent makes.
        self.given[name] = array.detach().clone() if hasattr(array, "detach") else copy.deepcopy(array)
        self.lent[name] = _lent(array)
        return name


def _lent(array: Any) -> tuple[Any, dict[str, Any]]:
    if isinstance(array, xr.DataArray):
        return _of_floats(array.values), _labels(labelled(array))
    if hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] == _CUDA:
        tensor = array.detach() if hasattr(array, "detach") else array
        return tensor.__dlpack__(stream=_DEFAULT_STREAM), {}
    return _of_floats(on_host(array)), {}


def _of_floats(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    if array.dtype.kind not in "biuf":
        raise TypeError(f"an array holds {array.dtype}; expected real numbers")
    is_lendable = array.dtype in (np.float32, np.float64) and array.flags.aligned
    if is_lendable and all(stride >= 0 and stride % array.itemsize == 0 for stride in array.strides):
        return array
    return np.array(array, np.float32 if array.dtype == np.float32 else np.float64, order="C")


def _labels(array: xr.DataArray) -> dict[str, Any]:
    """The variables that it would have in a netCDF file."""

    def described(variable: xr.Variable, with_values: bool) -> tuple[Any, ...]:
        texts = {name: text for name, text in variable.attrs.items() if isinstance(text, str)}
        values = variable.values.astype(float).tolist() if with_values and variable.ndim == 1 else None
        return [str(dim) for dim in variable.dims], variable.shape, texts, values, 8 * variable.dtype.itemsize

    dates = xr.coders.CFDatetimeCoder()
    coordinates = {str(name): described(dates.encode(each.variable), True) for name, each in array.coords.items()}
    return coordinates | {"values": described(array.variable, False)}
