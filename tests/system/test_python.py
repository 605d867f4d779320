"""The Python package: what it hands to the program, and what it reads back."""

import os
import re
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import undula as package
from undula import EXAMPLES, InputError, RunError, Stopped, UndulaError, UndulaWarning, converge, load, run, sweep

from harness import MPI_SETTINGS, PROGRAM, ROOT, point, probe, ricker, snapshot, wave, write_ascii_grid

DRUM = EXAMPLES / "wave/drum.toml"
SHOT = wave(
    time={"end": 0.6},
    run={"device": "cpu"},
    source={"shot": point([0.5, 0.5], ricker(1))},
    monitor={"ear": probe([[0.75, 0.5]], every=0.1), "movie": snapshot()},
)
X, Y = np.meshgrid(*2 * [np.linspace(0, 1, 33)])
AWKWARD = "-a \"b\", 'c' $(touch d); é\\=\n水"


@pytest.fixture(autouse=True)
def notebook(tmp_path, monkeypatch):
    """An empty working directory, and the program under test."""
    monkeypatch.chdir(tmp_path)
    settings = {"UNDULA": str(PROGRAM), "PYTHONPATH": str(ROOT / "scripts")}
    settings["OMPI_MCA_pml"] = "ob1"  # Open MPI's search for a network would take most of each run's time.
    for name, value in (MPI_SETTINGS | settings).items():
        monkeypatch.setenv(name, value)


def test_dates_go_in_and_come_back_as_dates():
    start = np.datetime64("2021-07-14T06:00:00.000000000")
    result = run(SHOT, {"time.start": start, "time.end": pd.Timestamp(start) + pd.Timedelta("200ms")})
    assert np.array_equal(result["ear"]["time"], start + np.timedelta64(100, "ms") * np.arange(3))


def test_a_file_with_overrides_gives_what_the_command_line_gives(undula):
    result = run(DRUM, {"mesh.cells": np.array([16, 24]), "parameters.m": np.int64(3), "run.device": "cpu"})
    assert result.folder == Path("drum.out").absolute()
    assert result.summary["errors"] == undula.run(DRUM, "mesh.cells=[16,24]", "parameters.m=3").summary["errors"]
    assert list(result) == ["diagnostics"]
    with pytest.raises(KeyError, match="it has diagnostics"):
        result["diagnostic"]


def test_a_dict_runs_on_any_ranks_and_leaves_only_its_results():
    one = run(SHOT)
    two = run(one.input, output="two", ranks=2)
    assert two.summary["ranks"] == 2
    assert abs(one["ear"].u).max() > 0
    xr.testing.assert_equal(one["movie"], two["movie"])
    assert sorted(os.listdir()) == ["two", "undula.out"]


def test_a_launcher_gets_its_own_words_and_then_the_ranks():
    Path("launch er").write_text('#!/bin/sh\nprintf "%s\\n" "$1" "$2" "$3" > words\nshift 3\nexec "$@"\n')
    Path("launch er").chmod(0o755)
    assert run(SHOT, ranks=5, launcher="'./launch er' '--to=a b'").summary["status"] == "done"
    assert Path("words").read_text().splitlines() == ["--to=a b", "-n", "5"]
    with pytest.raises(UndulaError, match="no slots") as caught:
        run(SHOT, launcher=["sh", "-c", "echo no slots >&2; exit 2"])
    assert type(caught.value) is UndulaError


def test_an_array_stands_for_a_field_and_the_folder_repeats_the_run(undula):
    formula = run(SHOT, {"medium.speed": "1 + x + 2 * y"}, output="formula")["ear"].u
    speed = 1 + X + 2 * Y
    labelled = xr.DataArray(speed.T[::4, ::-2], {"x": X[0, ::4], "y": Y[::-2, 0]})
    placed = {"file": np.asfortranarray(speed[::8, ::16]), "origin": [0, 0], "spacing": [0.5, 0.25]}
    for n, field in enumerate([speed, labelled, placed]):
        result = run(SHOT | {"medium": {"speed": field}}, output=f"array{n}")
        np.testing.assert_allclose(result["ear"].u, formula, rtol=1e-5, atol=1e-9)
    assert np.array_equal(undula.run(result.folder / "input.toml").read("ear"), result["ear"].u)


def test_arrays_last_as_long_as_the_results_that_need_them():
    first = Path(run(SHOT, {"medium.speed": 1 + X}).input["medium"]["speed"]["file"])
    run(SHOT, {"medium.speed": 1 + X}, resume=True)
    for options, message in [({}, "holds results"), ({"resume": True}, "medium.speed")]:
        with pytest.raises(InputError, match=message):
            run(SHOT, {"medium.speed": 2 + X}, **options)
        assert list(first.parent.iterdir()) == [first]
    (first.parent / "mine.npy").write_text("mine")
    second = Path(run(SHOT, {"medium.speed": 2 + X}, overwrite=True).input["medium"]["speed"]["file"])
    assert set(first.parent.iterdir()) == {second, first.parent / "mine.npy"}


def test_a_mask_is_nodata_and_paths_in_a_dict_start_at_the_working_directory():
    write_ascii_grid(Path("rough.asc"), np.full((3, 4), 0.03))
    bed = np.ma.masked_equal(np.arange(12).reshape(3, 4), 6)
    terrain = {"bed": bed, "manning": {"file": "rough.asc"}}
    case = {"solver": "shallow_water", "mesh": {"lower": [0, 0], "upper": [4, 3], "cells": [4, 3]}, "time": {"end": 1}}
    result = run(case | {"terrain": terrain, "monitor": {"map": snapshot()}})
    np.testing.assert_array_equal(result["map"].bed[0], bed.astype(float).filled(np.nan))


def test_each_status_is_an_exception_with_the_programs_message():
    with pytest.raises(InputError, match='did you mean "speed"') as caught:
        run(SHOT, {"medium.sped": 1, "initial.u": X}, output="new/deep")
    assert caught.value.status == 2
    assert os.listdir() == []
    with pytest.raises(RunError, match="expected 4") as caught:
        converge(DRUM, levels=2, expect_order=4)
    assert load(caught.value.folder).table.order[-1].item() == pytest.approx(2, abs=0.01)
    with pytest.raises(Stopped, match="stopped by wall_time") as caught:
        run(SHOT, {"time.end": 30}, wall_time="0.001s")
    assert caught.value.status == 75
    assert run(SHOT, {"time.end": 30}, resume=True).summary["resumed_at_step"] > 0
    with pytest.warns(UndulaWarning, match="mesh.spacing") as doubts:
        run(SHOT, {"mesh.spacing": 0.03}, overwrite=True)
    assert doubts[0].filename == __file__


def test_what_cannot_be_sent_is_refused_before_anything_is_written(monkeypatch):
    for overrides, options, error, message in [
        ({"initial.u": X, "time.end": None}, {}, TypeError, "time.end is None"),
        ({"--overwrite": 1}, {}, ValueError, "dotted path"),
        ({}, {"rank": 2}, TypeError, "takes no 'rank'"),
        ({}, {"ranks": 0}, ValueError, "at least 1"),
        ({"initial.u": X}, {"launcher": "./none"}, UndulaError, "cannot start"),
    ]:
        with pytest.raises(error, match=message):
            run(SHOT, overrides, **options)
    with pytest.raises(TypeError, match="expected a list"):
        sweep(DRUM, vary={"medium.speed": "1,2"})
    with pytest.raises(ValueError, match="same keys"):
        sweep(DRUM, cases=[{"time.end": 1}, {"medium.speed": 2}])
    with pytest.raises(ValueError, match="no value at all"):
        sweep(DRUM, cases=[{"time.end": 1}, {"time.end": None}])
    with pytest.raises(FileNotFoundError, match="not a results folder"):
        load(".")
    monkeypatch.setenv("UNDULA", "nowhere")
    with pytest.raises(UndulaError, match="not a file"):
        run(DRUM)
    assert os.listdir() == []


def test_an_interrupt_leaves_a_checkpoint():
    # A shell starts background jobs with SIGINT ignored.
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    script += f"import undula; undula.run({SHOT!r}, {{'time.end': 1e6}})"
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE, text=True) as python:
        while not Path("undula.out/ear.h5").exists() and python.poll() is None:
            time.sleep(0.05)
        python.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in python.communicate(timeout=60)[1]
    assert load("undula.out").summary["status"] == "stopped"


def test_lists_may_be_longer_than_a_command_line_and_labels_stay_as_they_are():
    points = np.random.default_rng(0).random((5000, 2))
    assert run(DRUM, {"monitor.p": {"kind": "probe", "points": points}, "time.end": 0.01})["p"].u.shape[1] == 5000
    with pytest.raises(InputError, match="case_0000"):
        sweep(DRUM, vary={"medium.speed": -points.ravel()}, output="many")
    names = ["Case (a)", "7", 'the "best", so far', "#1"]
    table = sweep(
        DRUM, {"time.end": 0.01}, cases=[{"name": name, "medium.speed": 1} for name in names], output="named"
    ).table
    assert table.name.values.tolist() == names
    assert sorted(os.listdir()) == ["drum.out", "named"]


def test_text_stays_text():
    source, table = Path(AWKWARD + ".toml"), Path(AWKWARD + ".csv")
    source.write_text(DRUM.read_text())
    table.write_text("0,0\n1,1\n")
    result = run(source, {"source.shot": point([0.5, 0.5], {"file": table.name})}, output=AWKWARD)
    assert result.input["source"]["shot"]["signal"]["file"] == str(table.absolute())
    assert sorted(os.listdir()) == sorted([source.name, table.name, AWKWARD])
    names = [AWKWARD, "1:2:3", "7", "true", "1 2", "1.", "[a,b", 'a\\",']
    region = {"name": "r", "lower": [0], "upper": [1], "raise": 0}
    overrides = {"region": [region], "time.end": 0.1}
    for way in ({"vary": {"region.1.name": names}}, {"cases": [{"region.1.name": name} for name in names]}):
        runs = sweep(EXAMPLES / "shallow_water/dam_break.toml", overrides, overwrite=True, **way)
        assert [case.input["region"][0]["name"] for case in runs.cases.values()] == names


def test_a_sweep_has_its_keys_as_dimensions_and_survives_a_failed_case():
    speeds = np.array([1, 1.5])
    cases = pd.DataFrame({"source.shot.signal": ["t", "1 / (t - t)", "2 * t"]})
    with pytest.raises(RunError) as caught:
        sweep(SHOT, vary={"medium.speed": speeds}, cases=cases, ranks=2)
    runs = load(caught.value.folder)
    assert isinstance(runs, package.Sweep)
    assert (runs.table.status == "done").all("medium.speed").values.tolist() == [True, False, True]
    traces = runs["ear"].u.sel({"medium.speed": 1.5})
    alone = run(SHOT, {"medium.speed": 1.5, "source.shot.signal": "2 * t"}, output="alone")
    assert np.array_equal(traces.isel(row=2), alone["ear"].u)
    assert traces.isel(row=1).isnull().all()


def test_a_frame_of_cases_keeps_its_labels_and_its_gaps_keep_the_input_s_values():
    cases = pd.DataFrame({"name": ["wet", "10 yr"], "parameters.m": [1, None], "run.precision": [None, "single"]})
    runs = sweep(DRUM, cases=cases)
    assert runs.table["name"].values.tolist() == ["wet", "10 yr"]
    found = [(case.input["parameters"]["m"], case.input["run"]["precision"]) for case in runs.cases.values()]
    assert found == [(1, "double"), (2, "single")]


def test_overrides_may_be_written_as_on_the_command_line():
    assert run(DRUM, ["mesh.cells=[8, 16]"]).summary["cells"] == 128
    with pytest.raises(TypeError, match="a list of KEY=VALUE"):
        run(DRUM, "mesh.cells=8")


def test_a_sweep_over_arrays():
    runs = sweep(SHOT, vary={"medium.speed": [1 + X, np.ones_like(X)]})
    assert np.array_equal(runs["ear"].u[1], run(SHOT, output="plain")["ear"].u)


def test_a_convergence_study_is_a_table_of_its_levels():
    study = converge(DRUM, {"mesh.cells": 16}, levels=3)
    assert study.table.cells.values.tolist() == [16**2, 32**2, 64**2]
    errors = [level.summary["errors"]["u"]["l2"] for level in study.levels.values()]
    np.testing.assert_allclose(study.table.error.sel(field="u"), errors, rtol=1e-12)


def test_pairs_are_complex_whether_read_at_once_or_in_parts(monkeypatch):
    overrides = {"time.end": 1, "mesh.cells": 96, "monitor": {"rho": {"kind": "density_matrix"}}}
    result = run(EXAMPLES / "wigner/double_well.toml", overrides)
    with h5py.File(result.folder / "rho.h5") as file:
        expected = file["rho_re"][:] + 1j * file["rho_im"][:]
    assert abs(expected.imag).max() > 0.01
    assert np.array_equal(result["rho"].rho, expected)
    monkeypatch.setattr("undula.datasets._LARGEST_READ_AT_ONCE", 0)
    with result["rho"] as large:
        assert list(large.data_vars) == ["rho"]
        assert np.array_equal(large.rho[-1, [40, 3], ::5], expected[-1, [40, 3], ::5])


def test_a_row_that_a_kill_cut_short_is_left_out():
    result = run(SHOT)
    whole = result["movie"]
    with h5py.File(result.folder / "movie.h5", "r+") as file:
        file["u"].resize(3, axis=0)
    xr.testing.assert_equal(result["movie"], whole)


def kinds_in(tables):
    return {(tables["solver"], monitor["kind"]) for monitor in tables.get("monitor", {}).values()}


def shrunk_examples(solver, every_one):
    """The solver's examples, cut short, with a monitor of each kind that no example has."""
    extras = {
        "maxwell": {"all": snapshot(), "stored": {"kind": "energy"}},
        "shallow_water": {"all": snapshot()},
        "wigner": {"rho": {"kind": "density_matrix"}, "at": probe([[0, 0]])},
    }.get(solver, {})
    seen = set()
    for path in sorted((EXAMPLES / solver).glob("*.toml")):
        tables = tomllib.loads(path.read_text())
        if tables["mesh"].get("frame") == "follow":  # It has no fixed grid for VTK, nor for those monitors.
            continue
        more = extras if len(tables["mesh"]["lower"]) == 2 else {}
        kinds = kinds_in(tables) | kinds_in({"solver": solver, "monitor": more})
        if every_one or not kinds <= seen or "keep" in tables.get("initial", {}):
            seen |= kinds
            end = tables["time"]["end"]
            overrides = {f"monitor.{name}": monitor for name, monitor in more.items()}
            overrides["time.end"] = end if (solver, "resonances") in kinds else f"({end}) / 10"
            result = run(path, overrides, output=path.stem)
            yield result.cases[0] if isinstance(result, package.Sweep) else result


@pytest.mark.filterwarnings("ignore::undula.UndulaWarning")
@pytest.mark.parametrize("solver", ["maxwell", "shallow_water", "wave", "wigner"])
def test_every_monitor_kind_opens_in_xarray_and_snapshots_in_vtk(undula, full, solver):
    reference = undula.call("keys", solver, "--markdown").out.partition("## [monitor.NAME]")[2].partition("\n## ")[0]
    unseen = {(solver, kind) for kind in re.findall(r'### kind = "(\w+)"', reference)}
    assert len(unseen) >= 2
    for result in shrunk_examples(solver, full):
        unseen -= kinds_in(result.input)
        assert set(result) >= set(result.input.get("monitor", {}))
        for name in result:
            for engine in ("h5netcdf", "netcdf4"):
                with xr.open_dataset(result.folder / f"{name}.h5", engine=engine) as data:
                    assert len(data.data_vars) > 0
                    assert set(data.dims) <= set(data.coords), (result, name)
                    measured = data.load().drop_vars("crs", errors="ignore").variables
                    assert all(each.attrs["units"] for each in measured.values()), (result, name)
        for name, monitor in result.input.get("monitor", {}).items():
            if monitor["kind"] == "snapshot":
                data = result[name]
                fields = read_with_vtk(result.folder.glob(f"{name}.*.xdmf"), data.time[-1].item())
                assert len(result.input["mesh"]["lower"]) == 4 or fields.keys() == data.data_vars.keys()
                for field, values in fields.items():
                    np.testing.assert_array_equal(values, data[field][-1].values.ravel())
    assert not unseen


def read_with_vtk(paths, moment):
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkIOXdmf2 import vtkXdmfReader

    fields = {}
    for path in paths:
        reader = vtkXdmfReader()
        reader.SetFileName(str(path))
        reader.UpdateTimeStep(moment)
        points = reader.GetOutputDataObject(0).GetPointData()
        fields |= {points.GetArrayName(n): vtk_to_numpy(points.GetArray(n)) for n in range(points.GetNumberOfArrays())}
    return fields
