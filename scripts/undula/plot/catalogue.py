"""Chooses the pictures of a results folder, by the dimensions of what it holds."""

import functools
import os
import tomllib
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from undula.datasets import open_dataset
from undula.plot.canvas import Film, Selection, is_numeric, without_rounding
from undula.plot.curves import draw_convergence, draw_curves, draw_modes, draw_results
from undula.plot.fields import Scene, draw_flood, draw_slices, film, space_dims
from undula.plot.phase_space import draw_phase_space, is_phase_space
from undula.plot.quantum_states import draw_quantum_state, is_quantum_state
from undula.plot.sketch import sketch_of_run
from undula.plot.variation import rounding_of, sort_results
from undula.results import Convergence, Folder, Run, Sweep, load

Drawing = Callable[[], Figure | Film]

# For each of Maxwell's `units`, the speed of light and the unit of length.
_LIGHT = {"natural": (1, "a"), "um": (299.792458, "um"), "nm": (299792.458, "nm"), "si": (299792458, "m")}


def pictures(results: Folder | str | os.PathLike[str], *, geometry: bool = True) -> dict[str, Drawing]:
    """For each picture, its file's name and a function that draws it. Without `geometry`, fields are drawn bare."""
    results = results if isinstance(results, Folder) else load(results)
    found: dict[str, Drawing] = {}
    keys: list[Hashable] = []
    title, tables = results.folder.name, _resolved_input(results)
    rounding = rounding_of(tables)
    scene = Scene()
    if isinstance(results, Convergence) and (results.folder / "convergence.csv").exists():
        found["convergence.png"] = partial(draw_convergence, title, results.table)
    if isinstance(results, Sweep) and (results.folder / "sweep.h5").exists():
        table = results.table
        keys = list(table["case"].dims)
        rounding = rounding_of({}) if "run.precision" in table.coords else rounding
        columns = sort_results(results, tables, rounding)
        if columns.varying or columns.constant:
            found["sweep.png"] = partial(draw_results, title, columns, keys)
    if geometry and tables.get("solver") != "wigner" and not isinstance(results, Convergence):
        scene = Scene(sketch=_sketches(results, keys))
    for name in results:
        data = open_dataset(results.folder / f"{name}.h5", dates=False)
        scene = replace(scene, monitor=name.partition(".")[0])
        found.update(_monitor(name, f"{title}: {name}", data, keys, rounding, scene))
    return found


def _resolved_input(results: Folder) -> dict[str, Any]:
    """That of the run, or of a sweep's first case."""
    runs = results.cases.values() if isinstance(results, Sweep) else [results]
    return next((run.input for run in runs if (run.folder / "input.toml").exists()), {})


def _sketches(results: Folder, keys: Sequence[Hashable]) -> Callable[[Selection], xr.Dataset | None]:
    """The program sketches a run when the first panel needs it. Each case of a sweep has its own."""

    @functools.lru_cache(maxsize=8)
    def sketch(case: str) -> xr.Dataset | None:
        run = Run(results.folder / case)
        return sketch_of_run(run) if (run.folder / "input.toml").exists() else None

    def find(selection: Selection) -> xr.Dataset | None:
        if not isinstance(results, Sweep):
            return sketch("")
        cases = results.table["case"].isel({key: selection[key] for key in keys if key in selection})
        return sketch(cases.item()) if cases.size == 1 else None

    return find


def _holds(value: Any, keys: set[str]) -> bool:
    return isinstance(value, Mapping) and (
        bool(keys & set(value)) or any(_holds(each, keys) for each in value.values())
    )


def _is_by_wavelength(name: str, tables: Mapping[str, Any]) -> bool:
    """Whether the monitor was given wavelengths or, if it names no spectrum, whether other monitors or sources were."""
    wavelengths = {"wavelength", "wavelengths", "wavelength_band"}
    monitor = tables.get("monitor", {}).get(name.partition(".")[0], {})
    if monitor.keys() & {"frequencies", "band", "wavelengths", "wavelength_band"}:
        return bool(monitor.keys() & wavelengths)
    return any(_holds(tables.get(group), wavelengths) for group in ("monitor", "source"))


def _over_wavelength(data: xr.Dataset, units: str) -> xr.Dataset:
    """Only some files hold the wavelengths, so they are worked out."""
    speed, length = _LIGHT[units]
    padded = {"frequency_index": "wavelength_index"} if "frequency_index" in data.dims else {}
    data = data.drop_vars("wavelength", errors="ignore").rename({"frequency": "wavelength"} | padded)
    frequencies = data["wavelength"]
    return data.assign_coords(wavelength=(frequencies.dims, speed / frequencies.values, {"units": length}))


def _monitor(
    name: str, title: str, data: xr.Dataset, keys: Sequence[Hashable], rounding: float, base: Scene
) -> Iterator[tuple[str, Drawing]]:
    data = without_rounding(data).set_coords([each for each in data.data_vars if f"{each}_index" in data.dims])
    solver, tables = data.attrs.get("solver"), tomllib.loads(data.attrs.get("input", ""))
    by_wavelength = solver == "maxwell" and _is_by_wavelength(name, tables)
    if "frequency" in data.data_vars and "q" in data:
        yield f"{name}.png", partial(draw_modes, title, data, keys, "wavelength" if by_wavelength else "frequency")
        return
    if by_wavelength and "frequency" in data.coords:
        data = _over_wavelength(data, tables.get("units", "natural"))
    # Beside a mode's power, the two parts of its amplitude say little.
    data = data.drop_vars([f"{each}_{part}" for each in data.data_vars for part in ("re", "im")], errors="ignore")
    if solver == "shallow_water" and "arrival_time" in data:
        if data["arrival_time"].dims == ("y", "x"):
            yield f"{name}.png", partial(draw_flood, title, data, replace(base, is_on_terrain=True))
            return
        wet = data["arrival_time"].notnull()
        data = data.map(lambda array: array.where(wet) if array.dims == wet.dims else array, keep_attrs=True)
    if solver == "wigner" and (states := [each for each in data.data_vars.values() if is_quantum_state(each)]):
        yield from ((f"{name}.{each.name}.png", partial(draw_quantum_state, title, each)) for each in states)
        data = data.drop_vars(["rho", *(each.name for each in states)], errors="ignore")
    arrays = [each for each in data.data_vars.values() if is_numeric(each) and each.size > 0]
    curves = [each for each in arrays if len(space_dims(each)) < 2 and each.ndim > 0 and each.name != "wavelength"]
    if curves:
        yield f"{name}.png", partial(draw_curves, title, curves, keys, rounding, base)
    maps = [each for each in arrays if len(space_dims(each)) >= 2]
    if keys and maps and (time := next((dim for dim in ("time", "time_index") if dim in maps[0].dims), None)):
        data = data.isel({time: maps[0].notnull().any(space_dims(maps[0])).sum(time) - 1})
        title += ", at each case's last time"
    for array in (data[each.name] for each in maps):
        scene = base
        if solver == "wave":
            scene = replace(base, downward="z" if {"z", "z_half"} & set(data.dims) else "y")
        elif solver == "shallow_water" and array.name != "bed":
            scene = replace(base, is_on_terrain=True, depth=data.get("depth"))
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
