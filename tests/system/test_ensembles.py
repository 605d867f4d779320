"""Cases that advance together have the bits of their own separate runs, and each its own fate."""

import json
import os
import re
import signal
import subprocess
import time

import h5py
import numpy as np
import pandas as pd
import pytest

from harness import (
    MPI_SETTINGS,
    Result,
    dipole,
    expectation,
    maxwell,
    point,
    probe,
    pulse,
    rain,
    ricker,
    snapshot,
    water,
    wave,
    wigner,
)


def at_once(count):
    return {"UNDULA_TEST_MEMBERS": str(count)}


def shot(cells, **tables):
    """Its members differ in their media, and so in their steps."""
    far = [0.7, 0.6, 0.4][: len(cells)]
    return wave(
        parameters={"a": 0.1},
        mesh={"lower": [0] * len(cells), "upper": [1] * len(cells), "cells": cells},
        medium={"speed": "1 + a * x"} | tables.pop("medium", {}),
        source={"s": point([0.45] * len(cells), ricker(12 if len(cells) == 2 else 2.5))},
        monitor={"p": probe([far]), "end": snapshot(), "most": {"kind": "envelope"}},
        **tables,
    )


def pillar():
    rod = {"shape": "cylinder", "center": [0.2, 0.2, 0.5], "radius": "0.08 + a / 3", "height": 0.3, "material": "lossy"}
    light = {"kind": "plane_wave", "position": 0.1, "direction": "+z", "polarization": "y", "signal": pulse(1, 1.6)}
    return maxwell(
        [0, 0, 0],
        [0.4, 0.4, 1],
        0.04,
        8,
        parameters={"a": 0.1},
        boundary={"x": {"kind": "bloch", "k": 0.2}, "y": "periodic"},
        material={"lossy": {"permittivity": 4, "conductivity": 0.3}},
        object=[rod],
        source={"s": light},
        monitor={"t": {"kind": "diffraction", "position": 0.9, "frequencies": [1.2, 1.4]}, "end": snapshot()},
    )


def disc():
    """Each member ends when its own field has decayed."""
    ball = {"shape": "sphere", "center": [1, 1], "radius": "0.2 + a", "material": "glass"}
    case = maxwell([0, 0], [2, 2], 0.04, 60, parameters={"a": 0.1}, material={"glass": {"index": 1.5}}, object=[ball])
    case["time"]["decay"] = 1e-3
    return case | {"source": {"s": dipole([0.5, 0.9], "z", pulse(0.8, 1.6))}, "monitor": {"p": probe([[1.5, 1.2]])}}


def storm():
    return water(
        [300, 200],
        [60, 40],
        40,
        parameters={"a": 0.1},
        terrain={"bed": "0.01 * x + 0.3 * sin(y / 20)", "manning": "0.02 + a / 10"},
        initial={"level": "1 + 5 * a * (x < 50)"},
        source={"storm": rain("500 * a")},
        monitor={"flood": {"kind": "envelope"}, "p": probe([[60, 90]], every=5)},
    )


def oscillator(cells, **tables):
    case = wigner([8, 8], [cells, cells], "x^2 / 2 + a * x^4 / 50 + 0.1 * x * sin(t)", 1, 0.01, **tables)
    return case | {"parameters": {"a": 0.1}, "monitor": {"m": expectation(every=0.25), "end": snapshot()}}


JOBS = {
    "wave": shot([210, 200], time={"end": 0.3}),
    "lossy wave": shot([150, 140], medium={"density": "1 + y", "quality": 30, "frequency": 12}),
    "3D wave": shot([30, 28, 26], time={"end": 0.6}),
    "3D Maxwell": pillar(),
    "2D Maxwell": disc(),
    "flood": storm(),
    "Wigner": oscillator(64, environment={"photon_loss": 0.1}, system={"vacuum_width": 0.7}),
    "Wigner of mixed radix": oscillator(60),
    "Wigner by the library": oscillator(68),
}


def contents(folder):
    """Of all its results, and of its summary but for the times that it took."""
    found = {}
    for path in sorted(folder.glob("*.h5")):
        with h5py.File(path) as file:
            found |= {f"{path.name}:{name}": file[name][()].tobytes() for name in file if hasattr(file[name], "shape")}
    summary = json.loads((folder / "summary.json").read_text())
    return found | {key: summary[key] for key in ("status", "steps", "step", "time", "results", "warnings")}


def case_of(sweep, number):
    return Result(0, "", "", sweep.folder / f"case_{number:04}")


@pytest.mark.parametrize("job", JOBS)
def test_each_member_has_the_bits_of_its_own_run_in_any_ensemble(anywhere, job):
    values = [0.1, 0.25, 0.1, 0.05, 0.2, 0.1]
    alone = {value: contents(anywhere.run(JOBS[job], f"parameters.a={value}").folder) for value in sorted(set(values))}
    assert alone[0.1] != alone[0.2]
    for members, order in [(6, values), (2, values[:1:-1])]:
        words = ["--vary", f"a={','.join(map(str, order))}"]
        sweep = anywhere.run(JOBS[job], *words, command="sweep", env=at_once(members))
        for number, value in enumerate(order):
            assert case_of(sweep, number).summary["ensemble"]["members"] == members
            assert contents(case_of(sweep, number).folder) == alone[value]


@pytest.mark.parametrize("job", ["wave", "3D wave", "3D Maxwell", "2D Maxwell", "flood", "Wigner"])
def test_members_with_one_medium_share_its_memory_and_on_a_gpu_their_launches(anywhere, job):
    longer = ["time={end=300}"] if job == "2D Maxwell" else []  # Or some end before others begin.
    sweep = anywhere.run(JOBS[job], *longer, "--vary", "a=0.1:0.1:16", command="sweep", env=at_once(16))
    shares = pd.DataFrame(case_of(sweep, number).summary["ensemble"] for number in range(16))
    assert shares.borrowed_bytes.max() > 0
    assert (shares.members_per_launch.max() > 1) == (anywhere.device == "gpu")


def test_a_gpu_s_small_floods_list_their_weirs_and_have_the_plain_kernel_s_bits(on_gpu):
    case = JOBS["flood"] | {"terrain": {"bed": "0.9 * (abs(x - 70 - y / 9) < 4) + 0.2 * (y > 120)", "manning": 0.03}}
    sweep = on_gpu.run(case, "source.storm.rate=0", "--vary", "a=0.1:0.2:4", command="sweep", env=at_once(4))
    assert case_of(sweep, 3).kernels["streaming_with_lists"] > 0.5
    plain = on_gpu.run(case, "source.storm.rate=0", "parameters.a=0.2", "run.pass_depth=1")
    assert contents(case_of(sweep, 3).folder) == contents(plain.folder)


def test_members_of_other_meshes_precisions_and_orders_run_side_by_side(anywhere):
    words = ["--vary", "mesh.cells=40,96", "--vary", "run.precision=single,double", "--vary", "scheme.order=2,8"]
    together = anywhere.run(JOBS["wave"], *words, command="sweep", env=at_once(8))
    in_turn = anywhere.run(JOBS["wave"], *words, command="sweep", env=at_once(1))
    assert "ensemble" not in case_of(in_turn, 0).summary
    for number in range(8):
        assert contents(case_of(together, number).folder) == contents(case_of(in_turn, number).folder)


@pytest.mark.parametrize("order", [2, 4, 6, 8])
def test_a_gpu_s_members_take_strips_and_skip_what_no_wave_has_reached(on_gpu, order):
    monitors = {"p": probe([[0.7, 0.6]]), "end": snapshot()}  # An envelope would cut the passes short.
    words = [JOBS["wave"] | {"monitor": monitors}, "mesh.cells=640", f"scheme.order={order}"]
    sweep = on_gpu.run(*words, "--vary", "a=0.1:0.2:8", command="sweep", env=at_once(8))
    assert min(case_of(sweep, 7).kernels[name] for name in ("strips", "tiles", "skipped")) > 0.01
    plain = on_gpu.run(*words, "parameters.a=0.2", "run.pass_depth=1")
    assert (plain.kernels, contents(plain.folder)) == ({"plain": 1}, contents(case_of(sweep, 7).folder))


def drum(**tables):
    return wave(parameters={"a": 1}, initial={"u": "a * sin(pi * x) * sin(pi * y)"}, **tables) | {
        "boundary": {"all": "dirichlet"},
        "monitor": {"p": probe([[0.3, 0.4]], every=0.05)},
    }


def test_small_cases_take_a_thread_each_and_a_dominant_or_a_large_one_takes_all(undula):
    threads = int(re.search(r"(\d+) thread", undula.call("devices").out)[1])
    if threads == 1:
        pytest.skip("there is one thread")
    small = undula.run(drum(), "--vary", f"a=1:2:{2 * threads}", command="sweep")
    assert f", {threads} at a time" in small.out
    assert "1 thread" in case_of(small, 0).summary["devices"][0]
    for words in (["--vary", "mesh.cells=16,32,256"], ["--vary", "a=1,2", f"mesh.cells=[500, {500 * threads}]"]):
        assert "at a time" not in undula.run(drum(), "time.end=0.002", *words, command="sweep").out


def test_a_member_that_fails_leaves_the_others_to_finish(anywhere):
    case = drum(source={"s": point([0.5, 0.5], "sqrt(a - t)")})
    sweep = anywhere.run(case, "--vary", "a=1,0.1,2,3", command="sweep", env=at_once(4), status=3)
    table = pd.read_csv(sweep.folder / "sweep.csv")
    assert list(table.status) == ["done", "failed", "done", "done"]
    assert "NaN" in table.message[1]
    assert list(np.isnan(sweep.read("p")).any(axis=(1, 2))) == [False, True, False, False]
    assert contents(case_of(sweep, 2).folder) == contents(anywhere.run(case, "parameters.a=2").folder)


def test_an_ensemble_is_as_small_as_memory_makes_it(anywhere):
    words = [drum(), "mesh.cells=500", "time.end=0.01", "--vary", "a=1:2:8"]
    roomy = anywhere.run(*words, command="sweep", env=at_once(8))
    tight = anywhere.run(*words, command="sweep", env=at_once(8) | {"UNDULA_TEST_FREE_MEBIBYTES": "70"})
    assert 1 < case_of(tight, 0).summary["ensemble"]["members"] < 4
    assert np.array_equal(roomy.read("p"), tight.read("p"))


def test_a_member_that_finds_no_memory_after_all_leaves_its_case_to_the_others(anywhere):
    words = [drum(), "--vary", "a=1:2:4"]
    expected = anywhere.run(*words, command="sweep").read("p")
    for allocation in (40, 55, 70):
        failing = {"UNDULA_TEST_FAILED_ALLOCATION": str(allocation)}
        assert (
            "out of memory"
            in (in_turn := anywhere.run(*words, command="sweep", env=at_once(1) | failing, status=3)).out + in_turn.err
        )
        assert np.array_equal(anywhere.run(*words, command="sweep", env=at_once(4) | failing).read("p"), expected)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_an_ensemble_that_is_stopped_or_killed_redoes_and_loses_nothing(anywhere, how):
    ends = [1, 2, *[{"cpu": 60, "gpu": 600}[anywhere.device]] * 3]
    case = drum(run={"checkpoint_every": "0.02s"}) | {"monitor": {"p": probe([[0.3, 0.4]], every=0.5)}}
    words = [*anywhere.settings, "mesh.cells=96", "--vary", f"time.end={','.join(map(str, ends))}"]
    command = ["sweep", anywhere.write(case), *words, "--output", "out"]
    folder = anywhere.directory / "out"
    environment = os.environ | MPI_SETTINGS | at_once(3)
    with subprocess.Popen(anywhere.command_line(command), cwd=anywhere.directory, env=environment) as process:
        while not all((folder / f"case_000{n}/checkpoint.h5").exists() for n in range(5)):
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(how)
    assert process.returncode == (75 if how == signal.SIGTERM else -how)
    written = [(folder / f"case_000{n}/p.h5").stat().st_mtime_ns for n in (0, 1)]
    resumed = anywhere.call(*command, "--resume", folder=folder, env=at_once(2))
    assert written == [(folder / f"case_000{n}/p.h5").stat().st_mtime_ns for n in (0, 1)]
    assert all(case_of(resumed, n).summary["resumed_at_step"] > 0 for n in (2, 3, 4))
    whole = anywhere.run(case, *words, command="sweep", env=at_once(1))
    assert np.array_equal(resumed.read("p"), whole.read("p"), equal_nan=True)


def survey(shots, receivers=5, every=0.01):
    line = {"kind": "gather", "receivers": {"from": [0.1, 0.2], "to": [0.9, 0.2], "count": receivers}, "every": every}
    shots = {"from": [0.2, 0.3], "to": [0.8, 0.3], "count": shots}
    return wave(survey={"shots": shots, "signal": ricker(3)}, monitor={"line": line}, time={"end": 0.5})


@pytest.mark.parametrize(("shots", "ranks", "each"), [(5, 2, 1), (2, 4, 2), (2, 3, 3)])
def test_ranks_take_whole_shots_before_any_is_split(undula, shots, ranks, each):
    result = undula.run(survey(shots), ranks=ranks)
    assert {case_of(result, number).summary["ranks"] for number in range(shots)} == {each}
    assert (result.folder / "line.sgy").read_bytes() == (undula.run(survey(shots)).folder / "line.sgy").read_bytes()


def test_a_shot_that_needs_the_memory_of_several_ranks_is_split(undula):
    result = undula.run(survey(2), "mesh.cells=800", "time.end=0.02", ranks=2, env={"UNDULA_TEST_FREE_MEBIBYTES": "16"})
    assert case_of(result, 1).summary["ranks"] == 2


def test_a_group_that_has_finished_takes_over_the_cases_of_a_busy_one(undula):
    result = undula.run(drum(), "--vary", "time.end=3000,1,1,1,1,1", command="sweep", ranks=2, env=at_once(1))
    ends = [(case_of(result, number).folder / "summary.json").stat().st_mtime_ns for number in range(6)]
    assert ends[1] <= ends[3] <= ends[5] <= ends[4] <= ends[2] < ends[0]
    assert result.out.count("done in") == 6


@pytest.mark.parametrize(("precision", "kind"), [("single", np.float32), ("double", np.float64)])
def test_traces_are_stored_in_the_run_s_precision(undula, precision, kind):
    result = undula.run(survey(2), f"run.precision={precision}")
    assert (result.read("line").dtype, case_of(result, 0).read("line").dtype) == (kind, kind)


def test_a_large_gathered_file_refers_to_the_cases_files(undula, monkeypatch):
    """The third case fails, and the second is shorter than the first."""
    import undula as package

    case = drum(source={"s": point([0.5, 0.5], "sqrt(a - t)")}) | {"monitor": {"movie": snapshot(every=0.001)}}
    (undula.directory / "cases.csv").write_text("a,time.end\n1,0.02\n2,0.01\n0.005,0.02\n")
    result = undula.run(case, "mesh.cells=512", "--cases", "cases.csv", command="sweep", status=3)
    moved = result.folder.rename(undula.directory / "moved")
    monkeypatch.chdir("/")
    assert (moved / "case_0000/movie.h5").stat().st_size > 16 << 20 > 100 * (moved / "movie.h5").stat().st_size
    sweep = package.load(moved)
    movie = sweep["movie"].u
    assert movie.dims == ("row", "time", "y", "x")
    assert np.array_equal(movie[0], sweep.cases[0]["movie"].u)
    assert np.array_equal(movie[1, :11], sweep.cases[1]["movie"].u)
    assert np.isnan(movie[1, 11:]).all()
    assert np.isnan(movie[2]).all()
    (moved / "case_0001/movie.h5").unlink()
    with pytest.raises(FileNotFoundError, match=r"case_0001/movie\.h5 is not there"):
        sweep["movie"]
