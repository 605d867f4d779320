"""Sweeps, surveys and ports in the caller's process: each case is the Simulation's own run, and no file is written."""

import signal
import threading
import time

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from test_ensembles import JOBS, drum, survey
from test_python import notebook  # noqa: F401

import undula as package

from harness import maxwell, point, probe


def on(anywhere, case, **more):
    return package.Simulation(case, {"run.device": anywhere.device} | more)


@pytest.fixture(autouse=True)
def three_at_once(monkeypatch):
    monkeypatch.setenv("UNDULA_TEST_MEMBERS", "3")


def test_a_survey_gives_each_shot_s_own_traces_along_a_leading_dimension(anywhere, tmp_path):
    before = set(tmp_path.rglob("*"))
    simulation = on(anywhere, survey(5))
    speed = np.random.default_rng(1).uniform(0.95, 1, simulation.shape)
    for values in ({}, {"medium.speed": speed}, {}):
        shots = simulation.run(values)
        traces = shots["line"].u
        assert (traces.dims, list(traces.shot), traces.dtype) == (("shot", "time", "point"), [1, 2, 3, 4, 5], "f4")
        assert shots.cases[4].summary["ensemble"]["members"] == 3
        for shot in (5, 2):
            alone = simulation.run(values | {"survey.shot": shot})["line"]
            assert alone.u.values.any()
            xr.testing.assert_equal(traces.sel(shot=shot, drop=True), alone.u)
            xr.testing.assert_equal(shots.cases[shot - 1]["line"], alone)
    assert set(tmp_path.rglob("*")) == before
    assert np.array_equal(traces, anywhere.run(survey(5)).read("line"))


@pytest.mark.filterwarnings("ignore::undula.UndulaWarning")
@pytest.mark.parametrize("job", ["lossy wave", "3D Maxwell", "2D Maxwell", "flood", "Wigner"])
def test_each_case_of_a_sweep_is_the_simulation_s_own_run(anywhere, job):
    simulation = on(anywhere, JOBS[job], **{"parameters.a": 0.2})
    values = [0.2, 0.05, 0.1, 0.15]
    sweep = simulation.sweep(vary={"a": values})
    assert list(sweep.table.status) == ["done"] * 4
    for value in values[1:3]:
        alone = simulation.run({"parameters.a": value})
        assert list(sweep) == list(alone)
        for monitor in alone:
            for name, expected in alone[monitor].items():
                found = sweep[monitor][name].sel({"parameters.a": value}).values
                assert np.array_equal(found[tuple(map(slice, expected.shape))], expected, equal_nan=True)


def test_it_has_the_dimensions_and_the_table_of_a_sweep_on_disk(tmp_path):
    (tmp_path / "cases.csv").write_text("name;a;time.end\nlow;1;\nhigh;2;0.125\n")
    case = drum(time={"end": 0.25, "step": 1 / 80})
    options = {"cases": tmp_path / "cases.csv", "vary": {"medium.speed": [0.5, 0.8, 1], "scheme.order": [4]}}
    in_memory = package.Simulation(case, {"run.device": "cpu", "scheme.order": 4}).sweep(**options)
    on_disk = package.sweep(case, {"run.device": "cpu"}, **options)
    xr.testing.assert_equal(in_memory["p"], on_disk["p"])
    names = ["status", "results.energy", "results.p.peak_u"]
    xr.testing.assert_equal(in_memory.table[names], on_disk.table[names])


def test_cases_may_be_dicts_or_a_frame_and_values_may_be_arrays():
    simulation = package.Simulation(drum(), {"run.device": "cpu"})
    rows = [{"label": "first", "a": 2}, {"label": "second", "medium.speed": 0.5}]
    by_dicts = simulation.sweep(cases=rows)["p"]
    assert list(by_dicts.label) == ["first", "second"]
    assert np.array_equal(by_dicts.u[1], simulation.run({"medium.speed": 0.5})["p"].u)
    assert np.array_equal(by_dicts.u, simulation.sweep(cases=pd.DataFrame(rows))["p"].u)
    speeds = np.random.default_rng(2).uniform(0.5, 1, (4, *simulation.shape))
    by_arrays = simulation.sweep({"parameters.a": 3}, vary={"medium.speed": speeds})
    assert list(by_arrays["p"]["medium.speed"]) == [0, 1, 2, 3]
    assert np.array_equal(by_arrays["p"].u[2], simulation.run({"parameters.a": 3, "medium.speed": speeds[2]})["p"].u)
    assert np.array_equal(by_arrays.cases[2].input["medium"]["speed"]["file"], speeds[2])


@pytest.mark.filterwarnings("ignore::undula.UndulaWarning")
def test_the_ports_of_a_device_give_its_matrix(anywhere):
    guide = {"shape": "box", "lower": [-9, -0.2], "upper": [9, 0.2], "material": "glass"}
    ports = {
        name: {"kind": "mode", "lower": [x, -0.8], "upper": [x, 0.8], "direction": way}
        for name, x, way in [("left", -1, "+x"), ("right", 1, "-x")]
    }
    case = maxwell([-1.5, -1], [1.5, 1], 0.05, 60, parameters={"n": 2}, object=[guide], port=ports)
    case |= {
        "material": {"glass": {"index": "n"}},
        "monitor": {"s": {"kind": "s_parameters", "frequencies": [0.5, 0.6]}},
    }
    simulation = on(anywhere, case)
    ports, on_disk = simulation.run(), package.run(case, {"run.device": anywhere.device})
    xr.testing.assert_equal(ports["s.matrix"], on_disk["s.matrix"])
    assert abs(ports["s.matrix"].s.sel(to_port="right", from_port="left")).values == pytest.approx(1, abs=0.02)
    assert (ports["s"].s.dims[0], list(ports["s"].from_port)) == ("from_port", ["left", "right"])
    matrices = simulation.sweep(vary={"n": [2.1, 2]})["s.matrix"].s
    xr.testing.assert_equal(matrices.sel({"parameters.n": 2}, drop=True), ports["s.matrix"].s)


def test_a_case_that_fails_leaves_nan_and_bad_values_leave_the_simulation_usable(anywhere):
    simulation = on(anywhere, drum(source={"s": point([0.5, 0.5], "sqrt(a - t)")}))
    with pytest.raises(package.RunError, match=r"1 of the 3 cases failed; case 1: .*NaN") as failure:
        simulation.sweep(vary={"a": [1, 0.1, 2]})
    assert list(failure.value.result.table.status) == ["done", "failed", "done"]
    assert list(failure.value.result["p"].u.isnull().all(["time", "point"])) == [False, True, False]
    for options, message in [
        ({"vary": {"medium.speed": [1, 1, 9, 1]}}, "case 2: .*medium.max_speed"),
        ({"vary": {"mesh.cells": [16, 32]}}, "fixed when a Simulation is made"),
        ({"vary": {"a": []}}, "no case"),
        ({"vary": {"a": [1], "parameters.a": [2]}}, "varied twice"),
        ({"vary": {"a": range(1000), "medium.speed": np.ones(1000)}}, "more than 100000 cases"),
        ({}, "needs `vary` or `cases`"),
    ]:
        with pytest.raises(package.InputError, match=message):
            simulation.sweep(**options)
    assert np.array_equal(simulation.run({"parameters.a": 2})["p"].u, failure.value.result["p"].u[2])


def test_an_interrupt_ends_all_members():
    case = drum() | {"monitor": {"p": probe([[0.3, 0.4]], every=100)}}
    simulation = package.Simulation(case, {"run.device": "cpu"})
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    timer.start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        simulation.sweep({"time.end": 1e6}, vary={"a": range(1, 9)})
    assert time.monotonic() - start < 60
    assert simulation.sweep(vary={"a": [1, 2]})["diagnostics"].sizes["parameters.a"] == 2
