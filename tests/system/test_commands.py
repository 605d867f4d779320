"""converge, check, devices, keys and bench."""

import csv
import json
import os
import re
import tomllib

import pytest

from harness import ROOT, point, probe, ricker, wave

DRUM = ROOT / "inputs/wave/drum.toml"

SHOT = wave(
    mesh={"lower": [0, 0], "upper": [1, 1], "spacing": 0.025},
    time={"end": 1.2},
    run={"precision": "double"},
    scheme={"order": 2},
    medium={"speed": "1 + x / 4"},
    boundary={"all": {"kind": "pml", "cells": 8}, "y": "periodic"},
    source={"s": point([0.5, 0.5], ricker(2.5, delay=0.5))},
    monitor={"far": probe([[0.9, 0.5]], every=0.02)},
)


def table(result):
    with open(result.folder / "convergence.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == ["cells", "step", "field", "error", "order"]
    assert rows[0]["order"] == ""
    return {key: [float(row[key]) for row in rows if row[key]] for key in ("cells", "step", "error", "order")}


def test_converge_against_an_exact_solution(anywhere):
    found = table(anywhere.run(DRUM, "--expect-order", 2, command="converge", ranks=2))
    assert found["cells"] == [32**2, 64**2, 128**2, 256**2]
    assert found["step"] == pytest.approx([1 / 46, 1 / 92, 1 / 184, 1 / 368])
    assert found["order"] == pytest.approx([2, 2, 2], abs=0.02)
    assert found["error"][0] == anywhere.run(DRUM).summary["errors"]["u"]["l2"]


def test_converge_in_space_or_in_time(undula):
    words = ["scheme.order=4", "mesh.cells=8", "time.step=1e-3", "--levels", 3, "--refine", "space"]
    space = table(undula.run(DRUM, *words, command="converge"))
    assert space["step"] == [2.5e-4] * 3
    assert space["order"] == pytest.approx([4, 4], abs=0.1)
    time = table(undula.run(DRUM, "scheme.order=8", "--levels", 3, "--refine", "time", command="converge"))
    assert time["cells"] == [32**2] * 3
    assert time["order"] == pytest.approx([2, 2], abs=0.02)


def test_a_missed_order_fails_but_leaves_the_table(undula):
    result = undula.run(DRUM, "--levels", 2, "--expect-order", 4, command="converge", status=3)
    assert "is 2.00; expected 4" in result.errors[0]
    assert len(table(result)["error"]) == 2


def test_converge_against_finer_levels_keeps_the_layers_thickness(anywhere):
    result = anywhere.run(SHOT, command="converge", ranks=2)
    assert table(result)["order"] == pytest.approx([2, 2], abs=0.2)
    assert tomllib.loads((result.folder / "level_3/input.toml").read_text())["boundary"]["all"]["cells"] == 64


def test_converge_on_a_result(undula):
    result = undula.run(SHOT, "--result", "far.peak_u", command="converge")
    assert table(result)["order"][-1] == pytest.approx(2, abs=0.2)
    assert 'did you mean "far.peak_u"?' in undula.refuse(SHOT, "--result", "far.peak", command="converge")


def test_converge_allows_for_a_speed_that_only_fine_meshes_see(undula):
    speed = "1 + 2 * exp(-((x - 0.5 - 1/64) / 0.004)^2)"
    assert len(table(undula.run(DRUM, f"medium.speed={speed}", "--levels", 2, command="converge"))["error"]) == 2


def test_converge_checks_every_level_first_and_overwrites_only_its_own(undula):
    assert "too many for memory" in undula.refuse(DRUM, "--levels", 16, command="converge")
    undula.call("converge", DRUM, "--levels", 3)
    undula.call("converge", DRUM, status=2)
    (undula.directory / "drum.out/level_1/notes").write_text("mine")
    undula.call("converge", DRUM, "--levels", 2, "--overwrite")
    undula.call("converge", DRUM, "--levels", 2, "--overwrite")
    assert not (undula.directory / "drum.out/level_2").exists()
    assert (undula.directory / "drum.out/level_1/notes").exists()


def test_check_plans_without_running(undula):
    out = undula.call("check", DRUM, "mesh.cells=[600,100]", "run.device=gpu", "--ranks", 6).out
    assert "6 x 1 on 6 ranks" in out
    assert re.search(r"step 0\.00\d+.*\n.*\n +memory +about .*\n +disk", out)
    assert "too small for 64 ranks" in undula.call("check", DRUM, "mesh.cells=8", "--ranks", 64, status=2).err
    assert "positive" in undula.call("check", DRUM, "medium.speed=x", status=2).err
    assert not list(undula.directory.iterdir())


def test_ranks_say_when_they_fall_back_to_the_cpu(undula):
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    assert undula.call(DRUM, env=hidden, ranks=2).out.count("falling back to the CPU") == 1
    assert "asks for a GPU" in undula.refuse(DRUM, "run.device=gpu", env=hidden)
    assert re.match(r"CPU: .*\nno GPU: ", undula.call("devices", env=hidden).out)


def test_ranks_share_a_gpu(on_gpu):
    assert [name[:4] for name in on_gpu.run(DRUM, "run.device=auto", ranks=3).summary["devices"]] == ["GPU "] * 3


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_threads_never_outnumber_the_cores(undula, ranks):
    env = {"OMP_NUM_THREADS": "999", "OMPI_MCA_hwloc_base_binding_policy": "none"}
    devices = undula.run(DRUM, ranks=ranks, env=env).summary["devices"]
    threads = sum(int(re.search(r"(\d+) thread", name)[1]) for name in devices)
    assert threads <= max(ranks, len(os.sched_getaffinity(0)))


def test_the_reference_page_is_what_the_declarations_give(undula):
    for solver in ("wave", "maxwell"):
        assert undula.call("keys", solver, "--markdown").out == (ROOT / f"docs/keys/{solver}.md").read_text()
    assert "[monitor.NAME]" in undula.call("keys").out
    assert "unknown solver" in undula.call("keys", "sound", status=2).err


def test_bench_runs_the_standard_cases_beside_the_textbook_kernel(anywhere):
    small = ["parameters.n=32", "parameters.steps=24", f"run.device={anywhere.device}"]
    out = anywhere.call("bench", *small, "--repeats", 1, "--json", "figures.json").out
    figures = json.loads((anywhere.directory / "figures.json").read_text())
    assert figures["format_version"] == 1
    assert len(figures["bytes_per_second"]) == (5 if anywhere.device == "gpu" else 1)
    maxwell_depth = 2 if anywhere.device == "gpu" else 8
    assert [case["pass_depth"] for case in figures["cases"][:6]] == [12, 4, 4, 1, maxwell_depth, maxwell_depth]
    assert [case["cells"] for case in figures["cases"]] == [72**2] * 3 + [72**3] + [52**3] * 2 + [32**2] * 6 + [32**4]
    for case in figures["cases"]:
        assert case["cell_updates_per_second"] == pytest.approx(case["cells"] * case["steps"] / case["step_seconds"][0])
        assert case["textbook_cell_updates_per_second"] > 0
        assert case["case"] in out
    one = anywhere.call("bench", "shallow_water", *small, "--repeats", 1).out
    assert "tenth wet" in one
    assert "maxwell" not in one
    assert [path.name for path in anywhere.directory.iterdir()] == ["figures.json"]
    assert "drum.toml" in anywhere.call("bench", DRUM, f"run.device={anywhere.device}", ranks=2).out


def test_bench_runs_whole_jobs(undula):
    out = undula.call("bench", "jobs", "run.device=cpu", "time.end=1e-9", "--json", "figures.json").out
    figures = json.loads((undula.directory / "figures.json").read_text())
    assert "cases" not in figures
    assert [job["job"] for job in figures["jobs"]] == sorted(
        (path.stem for path in (ROOT / "inputs/bench/jobs").iterdir()), key=out.index
    )
    assert all(job["steps"] > 0 and job["seconds"] > job["setup_seconds"] > 0 for job in figures["jobs"])
    assert [path.name for path in undula.directory.iterdir()] == ["figures.json"]
