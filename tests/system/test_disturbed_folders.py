"""Nothing is lost or mixed when a folder is damaged, moved, or wanted by two commands at once."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
import tomllib
from pathlib import Path

import numpy as np
import pytest
from test_keeping_results import DRUM, SHOTS, command, contents
from test_resuming import Job
from test_sweep import table

from harness import MPI_SETTINGS

SAVED = "run.checkpoint_every=1h"
ENDLESS = ["time.end=1e7", "monitor.ear.every=1e3"]


@pytest.fixture
def out(undula):
    return undula.directory / "out"


def refusal(undula, name, *words):
    before = contents(undula.directory / "out")
    message = command(undula, name, *words, status=2).err
    assert contents(undula.directory / "out") == before
    return message


def statuses(folder):
    return [row["status"] for row in table(folder)]


@contextlib.contextmanager
def running(undula, *words, until):
    line = undula.command_line([words[0], undula.write(DRUM), *words[1:]])
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(line, cwd=undula.directory, env=os.environ | MPI_SETTINGS, **pipes) as process:
        try:
            while process.poll() is None and not until(process):
                time.sleep(0.001)
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("name", "place"),
    [("run", "."), ("survey", "case_0001"), ("shorter study", "level_2")],
    ids=["run", "survey", "study"],
)
def test_a_finished_result_that_is_damaged_is_named(undula, out, name, place):
    command(undula, name)
    for file, kept in [("input.toml", None), ("ear.h5", None), ("ear.csv", 20), ("summary.json", 20)]:
        path = out / place / file
        whole = path.read_bytes()
        path.unlink() if kept is None else path.write_bytes(whole[:kept])
        message = refusal(undula, name, "--resume")
        assert f'{file}" is' in message
        assert "restore it, or" in message
        path.write_bytes(whole)


def test_gathered_files_are_rebuilt_and_never_lose_a_case(undula, out):
    words = ["survey", "monitor.line={kind = 'gather', receivers = [[0.2, 0.2]], every = 0.02}"]
    command(undula, *words)
    for name in ("sweep.h5", "ear.h5", "line.sgy"):
        size = (out / name).stat().st_size
        (out / name).unlink()
        command(undula, *words, "--resume")
        assert (out / name).stat().st_size == size
    (out / "case_0001/line.sgy").unlink()
    before = contents(out)
    shard = ["sweep", undula.write(DRUM), SHOTS, words[1], "--shard", "0/2", "--output", out, "--overwrite"]
    assert 'line.sgy" is missing; restore it, or remove' in undula.call(*shard, status=2).err
    assert contents(out) == before
    shutil.rmtree(out / "case_0001")
    assert "2 of 2 done, 1 of them earlier" in command(undula, *words, "--resume").out


def test_the_table_outlives_its_cases(undula, out):
    command(undula, "sweep")
    for case in out.glob("case_*"):
        shutil.rmtree(case)
    assert 'case_0000" is missing' in refusal(undula, "other sweep", "--resume")
    assert 'case_0000" is missing' in refusal(undula, "sweep", "time.end=1", "--resume")
    (out / "sweep.txt").unlink()
    assert 'sweep.txt" is missing' in refusal(undula, "other sweep", "--resume")


def test_shards_do_not_mix_two_ends(undula, out):
    command(undula, "sweep", "--shard", "0/2")
    assert "no checkpoint to go on from" in refusal(undula, "sweep", "time.end=1", "--shard", "1/2", "--resume")
    command(undula, "sweep", SAVED, "--overwrite")
    command(undula, "sweep", SAVED, "time.end=1", "--shard", "0/2", "--resume")
    assert statuses(out) == ["done", "pending", "done"]
    assert "has reached 1" in refusal(undula, "sweep", "--shard", "1/2", "--resume")
    command(undula, "sweep", SAVED, "time.end=1", "--shard", "1/2", "--resume")
    assert statuses(out) == ["done"] * 3


def test_a_case_that_was_replaced_by_hand_counts_only_if_it_is_the_same(undula, out):
    command(undula, "sweep")
    by_hand = [undula.write(DRUM), "--output", out / "case_0001", "--overwrite"]
    undula.call(*by_hand, "parameters.m=7")
    assert "parameters.m was 7" in refusal(undula, "sweep", "--shard", "0/2", "--overwrite")
    undula.call(*by_hand, "run.precision=single")  # The default, so that only the checksum differs.
    command(undula, "sweep", "--shard", "0/2", "--overwrite")
    assert statuses(out) == ["done"] * 3


def test_a_running_shard_keeps_its_cases(undula, out):
    words = ["--vary", "m=1,2,3", *ENDLESS, "--output", out, "--shard"]
    with running(undula, "sweep", *words, "0/2", until=lambda _: (out / "case_0000/ear.h5").exists()) as first:
        file = (out / "case_0000/ear.h5").stat().st_ino
        for more in (["0/2", "--overwrite"], ["0/2", "--resume"], ["2/3"], ["1/2", "time.end=1", "--resume"]):
            assert "as shard 0/2" in undula.call("sweep", "case.toml", *words, *more, status=2).err
        undula.call("sweep", "case.toml", *words, "1/4", "--wall-time", "0.001s", status=75)
        first.send_signal(signal.SIGUSR1)
        assert first.wait(60) == 75
    assert (out / "case_0000/ear.h5").stat().st_ino == file
    assert statuses(out) == ["stopped", "stopped", "stopped" if (out / "case_0002").exists() else "pending"]


def test_a_run_in_the_folder_of_a_case_is_not_overwritten(undula, out):
    command(undula, "sweep")
    words = [*ENDLESS, "--output", out / "case_0001", "--overwrite"]
    with running(undula, "run", *words, until=lambda _: not (out / "case_0001/summary.json").exists()):
        before = contents(out / "case_0000")
        for name in ("sweep", "run"):
            assert "another run is writing" in command(undula, name, "--overwrite", status=2).err
        assert contents(out / "case_0000") == before


@pytest.mark.parametrize(
    ("words", "place"), [(["run"], "."), (["sweep", "--vary", "m=1,2"], "case_0000")], ids=["run", "sweep"]
)
def test_a_run_whose_folder_is_moved_leaves_the_next_one_alone(undula, out, words, place):
    with running(undula, *words, *ENDLESS, "--output", out, until=lambda _: (out / place / "ear.h5").exists()) as first:
        out.rename(undula.directory / "moved")
        command(undula, "run" if place == "." else "sweep")
        before = contents(out)
        first.send_signal(signal.SIGUSR1)
        assert first.wait(60) == 3
        assert "was moved or removed" in first.stderr.read()
    assert contents(out) == before
    assert statuses(out) == ["done"] * 3 if place != "." else b'"done"' in before[Path("summary.json")]


def test_the_cases_of_a_moved_sweep_do_not_make_its_folder_again(undula, out):
    words = ["sweep", "--vary", "m=" + ",".join(["1"] * 200), "--output", out]
    for attempt in range(8):
        with running(undula, *words, until=lambda _, n=attempt: (out / f"case_{n:04}").exists()) as sweep:
            out.rename(undula.directory / f"moved_{attempt}")
            assert sweep.wait(60) == 3
            assert "was moved or removed" in sweep.stderr.read()
        assert not out.exists()


@pytest.mark.parametrize("given", [[], ["time.step=0.07"], ["time.courant=0.55"]], ids=["default", "step", "courant"])
def test_the_recorded_input_repeats_an_extended_run(undula, given):
    job = Job(undula, DRUM)
    job.run(SAVED, *given)
    extended = job.run(SAVED, *given, "time.end=1.33", "--resume")
    recorded = job.folder / "input.toml"
    assert tomllib.loads(recorded.read_text())["time"]["step"] == extended.summary["step"]
    repeated = undula.run(recorded)
    assert repeated.summary["steps"] == extended.summary["steps"]
    assert np.allclose(repeated.read("ear"), extended.read("ear"), rtol=0, atol=1e-6)
    assert "left as it is" in job.run(*given, "time.end=1.33", "--resume").out
    assert "left as it is" in undula.call(recorded, "--output", job.folder, "--resume").out


def test_a_study_is_extended_with_its_own_steps(undula, out):
    words = ["shorter study", SAVED, "exact.u=sin(m * pi * x) * sin(pi * y) * cos(pi * sqrt(m^2 + 1) * t)"]
    read = lambda: np.loadtxt(out / "convergence.csv", delimiter=",", skiprows=1, usecols=(1, 3))  # noqa: E731
    command(undula, *words)
    steps = read()[:, 0]
    assert "does not divide the new run" in refusal(undula, *words, "time.end=0.777", "--resume")
    command(undula, *words, "time.end=4", "--resume")
    extended = read()
    assert np.array_equal(extended[:, 0], steps)
    command(undula, *words, "time.end=4", f"time.step={steps[0]}", "--overwrite")
    assert np.allclose(extended, read(), rtol=1e-6)
    command(undula, "shorter study", SAVED, "--overwrite")
    assert "each other's fields" in refusal(undula, "shorter study", "time.end=1", "--resume")


def test_a_signal_while_the_program_starts_stops_the_run(undula, out):
    def has_begun(process):
        """It holds signals back from when it has been loaded, and catches them from before MPI starts."""
        masks = dict(line.split(":", 1) for line in Path(f"/proc/{process.pid}/status").read_text().splitlines())
        return (int(masks["SigBlk"], 16) | int(masks["SigCgt"], 16)) >> (signal.SIGTERM - 1) & 1

    with running(undula, "run", *ENDLESS, "--output", out, until=has_begun) as process:
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 75
    assert not out.exists()
