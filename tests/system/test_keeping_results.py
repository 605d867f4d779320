"""Only --overwrite replaces a result, and no result mixes two inputs or two versions of a data file."""

import fcntl
import itertools
import os
import shutil
import signal
import subprocess

import numpy as np
import pytest
from test_resuming import AT_ONCE, Job, wait_for_line
from test_sweep import table

from undula import layout

from harness import MPI_SETTINGS, ROOT, point, probe, ricker, snapshot, water, wave, wigner

DRUM = wave(
    parameters={"m": 2},
    mesh={"lower": [0, 0], "upper": [1, 1], "cells": 8},
    time={"end": 0.5},
    run={"device": "cpu"},
    scheme={"order": 2},
    boundary={"all": "dirichlet"},
    initial={"u": "sin(m * pi * x) * sin(pi * y)"},
    monitor={"ear": probe([[0.3, 0.4]], every=0.1)},
)
SHOTS = "survey={shots = [[0.5, 0.5], [0.25, 0.5]], signal = {kind = 'ricker', frequency = 1}}"
COMMANDS = {
    "run": ["run"],
    "shorter run": ["run", "time.end=0.3"],
    "other run": ["run", "parameters.m=1"],
    "sweep": ["sweep", "--vary", "m=1,2,3"],
    "shorter sweep": ["sweep", "--vary", "m=1,2"],
    "other sweep": ["sweep", "--vary", "m=3,2,1"],
    "shard": ["sweep", "--vary", "m=4,5,6", "--shard", "1/2"],
    "survey": ["run", SHOTS],
    "study": ["converge", "--levels", "4"],
    "shorter study": ["converge", "--levels", "3"],
    "other study": ["converge", "--levels", "4", "--result", "energy"],
}
# These go on from the first, and keep its cases or levels.
EXTENSIONS = {("shorter sweep", "sweep")}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def command(undula, name, *more, **options):
    first, *rest = COMMANDS[name]
    return undula.call(first, undula.write(DRUM), *rest, "--output", "out", *more, **options)


@pytest.mark.parametrize("first", COMMANDS)
def test_no_command_changes_the_results_of_another(undula, first):
    folder = undula.directory / "out"
    command(undula, first)
    before = contents(folder)
    for second in COMMANDS:
        assert "--output" in command(undula, second, status=2).err
        if (first, second) not in EXTENSIONS:
            command(undula, second, "--resume", status=0 if second == first else 2)
        assert contents(folder) == before, second
    for second in (second for start, second in EXTENSIONS if start == first):
        command(undula, second, "--resume")
        assert {path: text for path, text in before.items() if len(path.parts) > 1}.items() <= contents(folder).items()
    command(undula, "study" if first == "run" else "run", "--overwrite")
    assert not list(folder.glob("case_*"))


def test_a_finished_run_with_no_checkpoint_is_not_repeated_to_extend_it(undula):
    command(undula, "run")
    assert "has no checkpoint to go on from" in command(undula, "run", "time.end=1", "--resume", status=2).err


def test_a_shard_replaces_only_its_own_cases(undula):
    words = ["sweep", undula.write(DRUM), "--vary", "m=1,2,3,4", "--output", "out", "--overwrite", "--shard"]
    folder = undula.directory / "out"
    undula.call(*words, "0/2", "run.pass_depth=1")
    own = contents(folder / "case_0002")
    undula.call(*words, "1/2")
    assert [row["status"] for row in table(folder)] == ["done"] * 4
    assert contents(folder / "case_0002") == own
    before = contents(folder)
    for change in ("time.end=0.4", "run.precision=double"):
        assert "a shard replaces only its own cases" in undula.call(*words, "1/2", change, status=2).err
    assert contents(folder) == before


def survey(folder, speed):
    folder.mkdir(exist_ok=True)
    np.save(folder / "speed.npy", np.full((9, 9), speed))
    return DRUM | {"medium": {"speed": {"file": "speed.npy"}}, "time": {"end": 0.5, "step": 0.02}}


@pytest.mark.parametrize("then", [["run", "--resume"], ["sweep", "--shard", "1/2"]], ids=["resumed", "second shard"])
def test_a_survey_cannot_mix_two_models(undula, then):
    path = undula.write(survey(undula.directory, 1.0))
    undula.call("sweep", path, SHOTS, "--shard", "0/2")
    before = contents(undula.directory / "case.out")
    survey(undula.directory, 1.5)
    assert "changed" in undula.call(then[0], path, SHOTS, *then[1:], status=2).err
    assert contents(undula.directory / "case.out") == before
    survey(undula.directory, 1.0)
    undula.call(then[0], path, SHOTS, *then[1:])
    assert [row["status"] for row in table(undula.directory / "case.out")] == ["done"] * 2


def test_a_file_that_changes_before_the_first_checkpoint_is_not_resumed(undula):
    job = Job(undula, survey(undula.directory, 1.0) | {"time": {"end": 1e6, "step": 0.02}})
    with job.started() as process:
        survey(undula.directory, 1.5)
        process.send_signal(signal.SIGUSR1)
        assert process.wait(60) == 75
    assert 'the file of "medium.speed.file" has changed' in job.run("--resume", status=2).err


def test_a_file_that_changes_during_a_sweep_fails_the_later_cases(undula):
    path = undula.write(survey(undula.directory, 1.0) | {"monitor": {}})
    words = undula.command_line(["sweep", path, "--vary", "m=1:2:2000", "--output", undula.directory / "out"])
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        wait_for_line(process, "done in")
        np.save(undula.directory / "new.npy", np.full((9, 9), 1.5))
        (undula.directory / "new.npy").rename(undula.directory / "speed.npy")
        process.communicate()
    assert process.returncode == 3
    assert "has changed since the sweep began" in table(undula.directory / "out")[-1]["message"]


def test_a_project_folder_that_was_moved_resumes(undula):
    first = undula.directory / "first"
    undula.write(survey(first, 1.0) | {"time": {"end": 60, "step": 0.02}}).rename(first / "in.toml")
    undula.call("first/in.toml", "--output", "first/run", *AT_ONCE, status=75)
    undula.call("sweep", "first/in.toml", SHOTS, "--shard", "0/2", "--output", "first/shots")
    shutil.copytree(first, undula.directory / "second", copy_function=shutil.copy)
    shutil.rmtree(first)
    assert "resuming at step" in undula.call("second/in.toml", "--output", "second/run", "--resume").out
    undula.call("sweep", "second/in.toml", SHOTS, "--shard", "1/2", "--output", "second/shots")
    assert "2 of them earlier" in undula.call("second/in.toml", SHOTS, "--output", "second/shots", "--resume").out


def test_a_key_that_was_given_does_not_go_back_to_its_default(undula):
    job = Job(undula, wave(time={"end": 40}, source={"s": point([0.5, 0.5], ricker(2))}))
    job.run("source.s.signal.amplitude=2", *AT_ONCE, status=75)
    assert "source.s.signal.amplitude was 2, and is now 1" in job.run("--resume", status=2).err


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_before_the_folder_is_claimed_touches_nothing(undula, sent):
    command(undula, "sweep")
    before = contents(undula.directory / "out")
    words = ["sweep", undula.write(DRUM), "mesh.cells=1000", "medium.speed=1+x", "--vary", "m=1:2:100000"]
    line = undula.command_line([*words, "--output", undula.directory / "out", "--overwrite"])
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert "of 100000 cases" in process.stdout.readline()
            process.send_signal(sent)
            assert process.wait(60) == 75
            assert f"stopped by {sent.name} during the checks, with nothing changed" in process.stdout.read()
        finally:
            process.kill()
    assert contents(undula.directory / "out") == before


def test_a_set_up_that_outlasts_the_wall_time_says_so(undula):
    case = wigner([8, 8], 256, "x^4 / 4", initial={"kind": "gibbs", "beta": 1, "step": 2e-5})
    assert "--wall-time ran out during the set-up" in undula.run(case, "--wall-time", "1s", status=3).err
    assert not (undula.directory / "run1").exists()


def test_a_long_finish_stops_with_a_checkpoint(undula):
    """The run is one batch of steps, and its monitors hold far more than its fields."""
    monitor = {"spectrum": {"kind": "frequency_field", "frequencies": np.linspace(1, 2, 40)}}
    case = wave(mesh={"lower": [0, 0], "upper": [1, 1], "cells": 400}, time={"end": 0.004, "step": 0.001})
    job = Job(undula, case | {"source": {"s": point([0.5, 0.5], ricker(2, delay=0))}, "monitor": monitor})
    assert job.run(*AT_ONCE, status=75).summary["steps"] == 4
    finished = job.run("--resume", *AT_ONCE)
    assert np.array_equal(finished.read("spectrum", "u_re"), job.unbroken().read("spectrum", "u_re"))


def test_the_lock_is_a_posix_lock_on_a_file(undula):
    """Network file systems carry that kind to other nodes."""
    command(undula, "run")
    with open(undula.directory / "out/.undula-lock", "r+") as file:
        fcntl.lockf(file, fcntl.LOCK_EX)
        for name in ("run", "sweep", "shard", "study"):
            assert "another run is writing" in command(undula, name, "--overwrite", status=2).err
    command(undula, "sweep", "--overwrite")


def test_of_runs_that_start_together_only_one_writes(undula):
    words = [undula.write(DRUM), "mesh.cells=300", "--output", undula.directory / "out"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": os.environ | MPI_SETTINGS}
    runs = [subprocess.Popen(undula.command_line(words), **quiet) for _ in range(4)]
    assert sorted(run.wait() for run in runs) == [0, 2, 2, 2]


def test_output_that_cannot_fit_on_the_disk_is_refused(undula):
    case = wave(mesh={"lower": [0, 0], "upper": [1, 1], "cells": 2000}, time={"end": 1e5})
    case["monitor"] = {"movie": snapshot(every=0.001)}
    assert "has room for" in undula.call("check", undula.write(case), status=2).err
    undula.call("check", undula.write(case), "monitor.movie.compress=true")
    assert "has room for" in undula.refuse(case)
    assert "has room for" in undula.refuse(case, "--vary", "medium.speed=1,0.5", command="sweep")


def test_an_extended_flood_keeps_its_ledger(undula):
    job = Job(undula, water([10], 200, 6, initial={"depth": "where(x < 5, 0.005, 0)"}))
    job.run("run.checkpoint_every=1h")
    extended, unbroken = job.run("--resume", "time.end=60"), job.unbroken("time.end=60")
    gaps = [np.diff(result.read("diagnostics", "time")).max() for result in (extended, unbroken)]
    assert gaps[0] < 1.5 * gaps[1]


def test_other_commands_replace_a_file_only_when_asked(undula, capsys):
    mine = undula.directory / "mine.toml"
    files = [str(ROOT / f"inputs/maxwell/coupler.{kind}") for kind in ("gds", "stack")]
    for tool, flags in itertools.product(("layout", "bench"), ([], ["--overwrite"])):
        mine.write_text("mine")
        status = 0 if flags else 2
        if tool == "layout":
            assert layout.main([*files, "--output", str(mine), *flags]) == status
            message = capsys.readouterr().err
        else:
            message = undula.call(
                "bench", undula.write(DRUM), "--repeats", 1, "--json", mine, *flags, status=status
            ).err
        assert (mine.read_text() == "mine") == ("replace it with --overwrite" in message) == (not flags)
