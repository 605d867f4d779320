"""A disk that fills or memory that runs out, at any moment, hangs no rank and loses nothing that was written."""

import itertools
import os
import re
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import test_transports
from test_resuming import AT_ONCE, Job, assert_same

from harness import MPI_SETTINGS, dipole, maxwell, probe, pulse, snapshot, water, wave, wigner

SNAPSHOTS = 130


def filmed(case, field, points):
    """With 130 snapshots of one field, and a probe."""
    end = case["time"]["end"]
    movie = snapshot(every=end / (SNAPSHOTS - 1), fields=[field])
    return case | {"monitor": {"movie": movie, "gauge": probe(points, fields=[field])}}, field


CASES = {
    "wave": filmed(wave(time={"end": 1.29, "step": 0.005}, initial={"u": "sin(3 * x + y)"}), "u", [[0.3, 0.4]]),
    "maxwell": filmed(
        maxwell([0, 0], [3, 3], 0.1, 12.9, source={"s": dipole([1, 1.2], "z", pulse(0.3, 0.7))})
        | {"time": {"end": 12.9, "step": 0.05}},
        "Ez",
        [[2, 2]],
    ),
    "water": filmed(water([30, 30], [30, 30], 12.9, initial={"depth": "1 + (x + y < 20)"}), "depth", [[5, 5]]),
    "wigner": filmed(wigner([7, 7], 48, "x^2 / 2", 1.29, 0.005, initial={"center": [1, 0]}), "W", [[1, 0]]),
}


@pytest.fixture(scope="session")
def failing_writes(tmp_path_factory):
    library = tmp_path_factory.mktemp("preload") / "failing_writes.so"
    source = Path(__file__).with_name("failing_writes.c")
    subprocess.run([os.environ.get("CC", "cc"), "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    return library


def launch(job, *words, ranks=1, before=()):
    """Runs a job whose status is not known beforehand. `before` goes between the launcher and the program."""
    launcher = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
    command = [*launcher, *map(str, before), *job.runner.command_line([*job.words, *words])]
    pipes = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    return subprocess.run(command, env=os.environ | MPI_SETTINGS, timeout=120, check=False, **pipes)


def complete_rows(job, field, unbroken):
    """How many snapshots the job has; they and its probe's rows must be those of the unbroken run."""
    for monitor in ("gauge", "movie"):
        with h5py.File(job.folder / f"{monitor}.h5") as file:
            rows = len(file["time"])
            assert np.array_equal(file["time"], unbroken.read(monitor, "time")[:rows])
            assert np.allclose(file[field][:rows], unbroken.read(monitor, field)[:rows], rtol=0, atol=1e-12)
    return rows


@pytest.mark.parametrize(("solver", "ranks"), [*((solver, 1) for solver in CASES), ("wave", 2)])
def test_a_write_may_fail_anywhere(undula, failing_writes, full, solver, ranks):
    case, field = CASES[solver]
    job = Job(undula, case)
    unbroken = job.unbroken()
    job.run(*AT_ONCE, status=75)
    start = job.folder.rename(undula.directory / "start")

    def resume_failing_at(write):
        shutil.rmtree(job.folder, ignore_errors=True)
        shutil.copytree(start, job.folder)
        settings = [f"LD_PRELOAD={failing_writes}", f"FAILING_FOLDER={job.folder}", f"FAILING_WRITE={write}"]
        every = "0.05s" if full and ranks == 1 else "1h"
        return launch(job, "--resume", f"run.checkpoint_every={every}", ranks=ranks, before=["env", *settings])

    writes = max(map(int, re.findall(r"writes: (\d+)", resume_failing_at(10**9).stderr)))
    places = (200 if ranks == 1 else 60) if full else 4
    random = np.random.default_rng(len(solver))
    reached = []
    for write in (np.arange(places) + random.random(places)) * writes / places + 1:
        failed = resume_failing_at(int(write))
        if failed.returncode != 0:  # How many checkpoints are written depends on the clock.
            assert failed.returncode in (2, 3), failed.stderr
            assert "No space left on device" in failed.stderr or "cannot write" in failed.stderr
            reached.append(complete_rows(job, field, unbroken))
        assert_same(job.run("--resume"), unbroken, ("",) if solver == "wigner" else ())
    print(
        f"figure: {solver} on {ranks}: {len(reached)} failures among {writes} writes, after {len(set(reached))} counts"
    )
    assert len(reached) >= places / 2
    assert max(reached) > min(reached) > 0


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_file_may_reach_its_limit_where_the_index_of_rows_grows(undula, ranks):
    """The mesh is large enough that the limit is past what MPI needs for its own files."""
    case, field = CASES["wave"]
    job = Job(undula, case | {"mesh": case["mesh"] | {"cells": 140}, "medium": {"speed": 0.5}})
    unbroken = job.unbroken()
    job.run(*AT_ONCE, status=75)
    with h5py.File(unbroken.folder / "movie.h5") as file:
        ends = [file[field].id.get_chunk_info(row).byte_offset + 141**2 * 4 for row in (64, 115, 116)]
    for limit in ends:
        limited = ["sh", "-c", f'trap "" XFSZ; ulimit -f {limit // 512 + 1}; exec "$@"', "sh"]
        failed = launch(job, "--resume", ranks=ranks, before=limited)
        assert (failed.returncode, "movie.h5" in failed.stderr) == (3, True), failed.stderr
        assert complete_rows(job, field, unbroken) >= 63
    assert_same(job.run("--resume"), unbroken)


@pytest.mark.parametrize("solver", test_transports.CASES)
def test_an_allocation_may_fail_anywhere_on_one_rank(anywhere, full, solver):
    job = Job(anywhere, test_transports.CASES[solver][0](anywhere))
    command = anywhere.command_line([*job.words, "--overwrite", "run.checkpoint_every=1h"])
    places = itertools.count(1) if full else (round(1.9**n) for n in itertools.count(2))
    for count, place in enumerate(places):
        failing = ["env", f"UNDULA_TEST_FAILED_ALLOCATION={place}", *command]
        done = subprocess.run(
            ["mpirun", "-n", "1", *command, ":", "-n", "1", *failing],
            env=os.environ | MPI_SETTINGS,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        if done.returncode == 0:
            print(
                f"figure: {solver} on the {anywhere.device}: {count} failed allocations, each of which ended both ranks"
            )
            assert count > 2
            return
        assert done.returncode in (2, 3), done.stderr
        assert "out of memory" in done.stderr
