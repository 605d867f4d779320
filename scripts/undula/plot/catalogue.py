"""Chooses the pictures of a results folder, by the dimensions of what it holds."""

import functools
import os
import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from undula.datasets import open_dataset
from undula.errors import UndulaError, UndulaWarning
from undula.plot.canvas import Film, is_numeric, without_rounding
from undula.plot.curves import draw_convergence, draw_curves, draw_modes
from undula.plot.fields import Scene, draw_slices, film, space_dims
from undula.plot.phase_space import draw_phase_space, is_phase_space
from undula.plot.setup import sketch
from undula.plot.terrain import draw_flood, shade
from undula.results import Convergence, Folder, Run, Sweep, load

Drawing = Callable[[], Figure | Film]


def pictures(results: Folder | str | os.PathLike[str]) -> dict[str, Drawing]:
    """For each picture, its file's name and a function that draws it."""
    results = results if isinstance(results, Folder) else load(results)
    found: dict[str, Drawing] = {}
    keys: list[Hashable] = []
    title = results.folder.name
    if isinstance(results, Convergence) and (results.folder / "convergence.csv").exists():
        found["convergence.png"] = partial(draw_convergence, title, results.table)
    if isinstance(results, Sweep) and (results.folder / "sweep.h5").exists():
        table = results.table
        keys = list(table["case"].dims)
        if columns := [table[name] for name in table.data_vars if _is_worth_a_curve(table[name])]:
            found["sweep.png"] = partial(draw_curves, title, columns, keys)
    backdrop = _terrain(results) if isinstance(results, Run) else None
    for name in results:
        data = open_dataset(results.folder / f"{name}.h5", dates=False)
        found.update(_monitor(name, f"{title}: {name}", data, keys, backdrop))
    return found


def _is_worth_a_curve(column: xr.DataArray) -> bool:
    name = str(column.name)
    wanted = name.startswith("results.") or (name.endswith(".l2") and ".absolute." not in name)
    return wanted and bool(column.notnull().any())


def _terrain(run: Run) -> Callable[[Axes], None]:
    """Shades the bed, which the program sketches from the run's input when the first map needs it."""

    @functools.cache
    def bed() -> xr.DataArray | None:
        try:
            return sketch(run.folder / "input.toml")["bed"]
        except UndulaError as error:
            warnings.warn(f"the terrain is not shaded: {error}", UndulaWarning, stacklevel=1)
            return None

    def draw(axes: Axes) -> None:
        if (heights := bed()) is not None:
            shade(axes, heights)

    return draw


def _monitor(
    name: str, title: str, data: xr.Dataset, keys: Sequence[Hashable], terrain: Callable[[Axes], None] | None
) -> Iterator[tuple[str, Drawing]]:
    data = without_rounding(data).set_coords([each for each in data.data_vars if f"{each}_index" in data.dims])
    if "frequency" in data.data_vars and "q" in data:
        yield f"{name}.png", partial(draw_modes, title, data, keys)
        return
    solver = data.attrs.get("solver")
    if solver == "shallow_water" and "arrival_time" in data and data["arrival_time"].dims == ("y", "x"):
        yield f"{name}.png", partial(draw_flood, title, data, Scene(backdrop=terrain))
        return
    arrays = [each for each in data.data_vars.values() if is_numeric(each) and each.size > 0]
    curves = [each for each in arrays if len(space_dims(each)) < 2 and each.ndim > 0 and each.name != "wavelength"]
    if curves:
        yield f"{name}.png", partial(draw_curves, title, curves, keys)
    maps = [each for each in arrays if len(space_dims(each)) >= 2]
    if keys and maps and (time := next((dim for dim in ("time", "time_index") if dim in maps[0].dims), None)):
        data = data.isel({time: maps[0].notnull().any(space_dims(maps[0])).sum(time) - 1})
        title += ", at each case's last time"
    for array in (data[each.name] for each in maps):
        scene = Scene()
        if solver == "wave":
            scene = Scene(downward="z" if {"z", "z_half"} & set(data.dims) else "y")
        elif solver == "shallow_water" and array.name != "bed":
            scene = Scene(backdrop=terrain, depth=data.get("depth"))
        stem = f"{name}.{array.name}"
        if is_phase_space(array):
            yield f"{stem}.png", partial(draw_phase_space, title, array)
        elif array.name in ("bed", "permittivity"):
            yield f"{stem}.png", partial(draw_slices, title, array.isel(time=0, missing_dims="ignore"), scene)
            continue
        else:
            yield f"{stem}.png", partial(draw_slices, title, array, scene)
        if array.sizes.get("time", 0) > 2:
            yield f"{stem}.gif", partial(film, title, array, scene)
