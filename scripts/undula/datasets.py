"""Opens one HDF5 file of results as xarray."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xarray as xr
from xarray.core import indexing

_LARGEST_READ_AT_ONCE = 64 << 20


class _Complex(xr.backends.BackendArray):
    """Two real arrays as one complex array, of which only the parts asked for are read."""

    def __init__(self, real: xr.Variable, imaginary: xr.Variable) -> None:
        self.parts = real, imaginary
        self.shape = real.shape
        self.dtype = np.result_type(real.dtype, np.complex64)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        def read(index: tuple[Any, ...]) -> Any:
            real, imaginary = (part[index].values for part in self.parts)
            return np.asarray(real + 1j * imaginary)

        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, read)


def open_dataset(path: Path, *, dates: bool = True) -> xr.Dataset:
    """Each pair NAME_re and NAME_im becomes a complex NAME. A small file is read and closed; a large one stays open.

    With `dates`, the times of a run that starts on a date are dates.
    """
    file = xr.open_dataset(path, engine="h5netcdf", decode_times=False, decode_timedelta=False)
    data = file.copy()
    with h5py.File(path) as raw:
        _require_sources(raw, path)
        if "time" in data.dims:
            # A run that is going on, or was killed, may have rows beyond those that `time` counts as complete.
            data = data.isel(time=slice(len(raw["time"])))
    data = tidied(data, dates=dates)
    data.set_close(file.close)
    if data.nbytes <= _LARGEST_READ_AT_ONCE:
        data.load().close()
    return data


def _require_sources(file: h5py.File, path: Path) -> None:
    """HDF5 would read the values of a file that has gone as NaN."""
    names = {source.file_name for array in file.values() if array.is_virtual for source in array.virtual_sources()}
    if lost := sorted(name for name in names if not (path.parent / name).exists()):
        raise FileNotFoundError(f"{path} has its values in the cases' folders beside it, and {lost[0]} is not there")


def tidied(data: xr.Dataset, *, dates: bool = True) -> xr.Dataset:
    """With complex arrays, and with dates."""
    if dates and "time" in data.variables and " since " in data["time"].attrs.get("units", ""):
        data["time"] = xr.decode_cf(xr.Dataset({"time": data["time"].variable}))["time"].variable
    for name in [str(name).removesuffix("_re") for name in data.data_vars if str(name).endswith("_re")]:
        if f"{name}_im" in data and name not in data.variables:
            real, imaginary = data[f"{name}_re"].variable, data[f"{name}_im"].variable
            data[name] = xr.Variable(real.dims, indexing.LazilyIndexedArray(_Complex(real, imaginary)), real.attrs)
            data = data.drop_vars([f"{name}_re", f"{name}_im"])
    return data
