"""States in a box that follows them, and in number states: a panel for each of a few samples."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from undula.plot.canvas import colours, panels, spread
from undula.plot.labels import caption, name_axis

_OWN_DIMS = {"row", "column", "bin", "n", "n1", "n2"}


def is_quantum_state(array: xr.DataArray) -> bool:
    return bool(_OWN_DIMS & set(array.dims)) and array.name != "rho"


def _draw_leaning(axes: Axes, w: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    """The box may be a needle in the laboratory, so p is measured from the line through its middle."""
    level = (w["p"] - w["p"].mean("row")).isel(column=0).rename("p, from the box's middle line")
    axes.pcolormesh(w["x"].values, level.values, w.values, **colours(w.name, w.values))
    return w["x"], level


def _draw_sample(axes: Axes, sample: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    """Returns what lies along the two axes."""
    if "row" in sample.dims:
        return _draw_leaning(axes, sample)
    if "n1" in sample.dims:
        axes.pcolormesh(sample["n2"].values, sample["n1"].values, sample.values, **colours(sample.name, sample.values))
        return sample["n2"], sample["n1"]
    if "n" in sample.dims:
        filled = sample[: np.flatnonzero(sample > 1e-4 * sample.max()).max(initial=0) + 2]
        axes.bar(filled["n"].values, filled.values)
        return filled["n"], filled
    along = sample["x" if "column" in sample.dims else "momentum"]
    axes.plot(along.values, sample.values)
    return along, sample


def draw_quantum_state(title: str, array: xr.DataArray) -> Figure:
    selections = spread(array, [dim for dim in array.dims if dim not in _OWN_DIMS], 6)
    figure, grid = panels(title, len(selections))
    for axes, selection in zip(grid, selections, strict=True):
        axes.set_title(caption(array, selection), fontsize="medium")
        sample = array.isel(selection).load()
        if sample.notnull().all():  # A sweep has gaps where a case failed.
            for axis, quantity in zip((axes.xaxis, axes.yaxis), _draw_sample(axes, sample), strict=True):
                name_axis(axis, quantity)
    return figure
