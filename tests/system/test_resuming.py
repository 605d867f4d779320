"""A run that is stopped or killed goes on to the answer of an unbroken one, and what cannot go on loses nothing."""

import contextlib
import json
import os
import resource
import shutil
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest
import test_maxwell_reproducibility as maxwell_cases
import test_reproducibility as wave_cases
import test_shallow_water_reproducibility as water_cases
import test_wigner_checks as wigner_cases

from harness import MPI_SETTINGS, ROOT, Result, expectation

AT_ONCE = ["--wall-time", "0.001s"]  # A run always takes one batch of steps.


def wave(_runner, end=1500):
    case = wave_cases.lively_case(83, 77, "mixed", 4)
    case["time"]["end"] = end
    case["monitor"]["field"]["every"] = 50
    return case


def maxwell(sides):
    def make(_runner):
        case = maxwell_cases.lively_case([27, 25, 23], sides)
        case["time"]["end"] = 120
        case["monitor"] |= {"stored": {"kind": "energy", "every": 7}}
        case["monitor"]["field"]["every"] = 8.8 * 3
        return case

    return make


def water(runner):
    case = water_cases.basin(runner)
    case["monitor"] = case["monitor"] | {"inlet": {"kind": "discharge", "line": [[0, 0], [0, 96]]}}
    return case


def wigner(_runner):
    monitors = {"means": expectation(every=0.05, ehrenfest="true"), "rho": {"kind": "density_matrix", "every": 0.5}}
    return wigner_cases.DAMPED | {
        "time": {"end": 1, "step": 0.002},
        "monitor": wigner_cases.DAMPED["monitor"] | monitors,
    }


class Job:
    """One case and one folder, run again and again."""

    def __init__(self, runner, case):
        self.runner = runner
        self.folder = runner.directory / "job"
        self.path = runner.write(case).rename(runner.directory / "job.toml")
        self.words = [self.path, *runner.settings, "--output", self.folder]

    def run(self, *words, **options):
        return self.runner.call(*self.words, *words, folder=self.folder, **options)

    def unbroken(self, *words):
        return self.runner.run(self.path, *words)

    @contextlib.contextmanager
    def started(self, *words, ranks=1, until="diagnostics.h5"):
        command = self.runner.command_line([*self.words, *words], ranks)
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(command, env=os.environ | MPI_SETTINGS, text=True, **pipes) as process:
            try:
                while process.poll() is None and not (self.folder / until).exists():
                    time.sleep(0.001)
                yield process
            finally:
                process.kill()

    def contents(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}


def wait_for_line(process, words):
    assert any(words in line for line in iter(process.stdout.readline, ""))


def last_rank(launcher):
    """MPICH has a proxy between its launcher and the ranks."""
    process = launcher.pid
    while children := subprocess.run(["pgrep", "-P", str(process)], capture_output=True, check=False).stdout.split():
        process = max(map(int, children))
    return process


def outputs(result):
    found = {}
    for path in set(result.folder.glob("*.h5")) - {result.folder / "checkpoint.h5"}:
        with h5py.File(path) as file:
            found |= {f"{path.stem}/{name}": item[:] for name, item in file.items() if isinstance(item, h5py.Dataset)}
    for path in result.folder.glob("*.csv"):
        found[path.name] = np.loadtxt(path, delimiter=",", skiprows=1)
    for name, value in result.results.items():
        found[name] = np.array(list(value.values()) if isinstance(value, dict) else value, float)
    return found | {
        path.name: np.fromfile(path, "u1") for pattern in ("*.tif", "*.xdmf") for path in result.folder.glob(pattern)
    }


def assert_same(result, unbroken, rounded=()):
    """Outputs whose names start with one of `rounded` need only agree to rounding."""
    found, expected = outputs(result), outputs(unbroken)
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        assert found[name].shape == values.shape, name
        tolerance = 1e-11 * max(1, np.abs(values).max()) if name.startswith(rounded) else 0
        np.testing.assert_allclose(found[name], values, rtol=0, atol=tolerance, err_msg=name)
    for key in ("status", "steps", "time", "errors"):
        assert result.summary[key] == unbroken.summary[key]
    assert len(result.summary["warnings"]) == len(unbroken.summary["warnings"])


@pytest.mark.parametrize(
    ("make", "rounded"),
    [
        (wave, ()),
        (maxwell("layers"), ("flux",)),
        (maxwell("bloch"), ("flux",)),
        (maxwell("walls"), ("flux",)),
        (water, ()),
        (wigner, ("",)),
    ],
    ids=["wave", "maxwell-layers", "maxwell-bloch", "maxwell-walls", "water", "wigner"],
)
def test_a_run_stopped_on_two_ranks_goes_on_on_three(anywhere, make, rounded):
    job = Job(anywhere, make(anywhere))
    passes_on = anywhere.device == "cpu" and b"Open MPI" in subprocess.check_output(["mpirun", "--version"])
    for attempt in range(10):  # The run may be over before the signal comes; it comes sooner if it skips mpirun.
        first = job.run(*AT_ONCE, "--overwrite", ranks=2, status=75).summary["steps"]
        with job.started("--resume", ranks=2) as process:
            wait_for_line(process, "resuming at")
            os.kill(process.pid if passes_on and not attempt else last_rank(process), signal.SIGUSR1)
            if process.wait(120) == 75:
                break
    stopped = json.loads((job.folder / "summary.json").read_text())
    assert (stopped["status"], stopped["stopped_by"], stopped["resumed_at_step"]) == ("stopped", "SIGUSR1", first)
    result = job.run("--resume", ranks=3)
    assert result.summary["resumed_at_step"] == stopped["steps"] > first
    assert_same(result, job.unbroken(), rounded)


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGINT])
def test_other_signals_stop_a_run_too(undula, sent):
    job = Job(undula, wave(undula, 1e6))
    with job.started() as process:
        assert "another run is writing" in job.run("--overwrite", status=2).err
        process.send_signal(sent)
        assert process.wait(60) == 75
        assert f"stopped by {sent.name}" in process.stdout.read()
    assert "resuming at step" in job.run("--resume", *AT_ONCE, status=75).out


def test_a_run_killed_at_random_goes_on_to_the_right_answer(undula, full):
    """It spends most of its time on checkpoints and snapshots, so most kills fall there."""
    job = Job(undula, wave(undula, 4000))
    unbroken = job.unbroken()
    random = np.random.default_rng(6)
    kills = 0
    while kills < (300 if full else 10):
        with job.started("run.checkpoint_every=0.001s", "--resume") as process:
            wait_for_line(process, "device")
            time.sleep(random.uniform(0, 0.06))
        for path in job.folder.glob("*.h5"):
            with h5py.File(path) as file:
                assert file.attrs["format_version"] == 1
        if (job.folder / "summary.json").exists():
            assert_same(Result(0, "", "", job.folder), unbroken)
            shutil.rmtree(job.folder)
        else:
            kills += 1
    assert_same(job.run("--resume"), unbroken)


def test_a_finished_run_is_left_alone_or_extended(anywhere):
    job = Job(anywhere, wave(anywhere, 100) | {"monitor": {"traces": wave(anywhere)["monitor"]["sparse"]}})
    job.run("--resume", "run.checkpoint_every=1h")
    before = job.contents()
    assert "left as it is" in job.run("--resume").out
    assert "has reached 100" in job.run("--resume", "time.end=50", status=2).err
    assert job.contents() == before
    result = job.run("--resume", "time.end=149.9")
    assert result.summary["resumed_at_step"] == 400
    assert "so it ends at 150" in result.err
    assert (result.read("traces") == job.unbroken("time.end=150").read("traces")).all()


def test_an_extended_run_keeps_a_step_that_it_chose(undula):
    job = Job(undula, wave(undula) | {"time": {"end": 10}, "monitor": {}})
    step = job.run("run.checkpoint_every=1h").summary["step"]
    assert job.unbroken("time.end=17").summary["step"] != step
    assert job.run("--resume", "time.end=17").summary["step"] == step


def test_the_gpu_goes_on_from_the_cpu(undula, on_gpu):
    job = Job(undula, maxwell("layers")(undula))
    job.run(*AT_ONCE, status=75)
    assert job.run("--resume", "run.device=gpu").read("traces", "Ez") == pytest.approx(
        job.unbroken().read("traces", "Ez"), abs=1e-4
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["medium.speed=1.5"], "medium.speed was"),
        (["source.s1.signal.frequency=0.2"], "source.s1.signal.frequency was 0.11, and is now 0.2"),
        (["run.precision=double"], "run.precision was"),
        (["time.step=0.125"], "time.step was"),
        (["monitor.more.kind=snapshot"], "monitor.more was left out"),
        (["--wall-time", "90"], "such as 1h30m"),
        (["run.checkpoint_every=soon"], "such as 1h30m"),
    ],
)
def test_another_input_is_not_resumed(undula, words, message):
    job = Job(undula, wave(undula))
    job.run(*AT_ONCE, status=75)
    before = job.contents()
    assert message in job.run("--resume", *words, status=2).err
    assert job.contents() == before


@pytest.mark.parametrize("harm", ["flip", "truncate", "lose"])
def test_damage_is_named_and_nothing_is_touched(undula, harm):
    job = Job(undula, wave(undula))
    job.run(*AT_ONCE, status=75)
    path = job.folder / "checkpoint.h5"
    data = bytearray(path.read_bytes())
    with h5py.File(path) as file:
        data[file["solver.previous_u"].id.get_offset() + 999] ^= harm == "flip"
    path.write_bytes(data[: len(data) // 2] if harm == "truncate" else data)
    if harm == "lose":
        (job.folder / "traces.h5").unlink()
    before = job.contents()
    message = {
        "flip": "solver.previous_u fails its checksum",
        "truncate": "is damaged",
        "lose": 'traces.h5" is missing',
    }
    (error,) = job.run("--resume", ranks=2, status=2).errors
    assert message[harm] in error
    assert job.contents() == before


def test_a_full_disk_leaves_the_last_checkpoint(undula):
    job = Job(
        undula, wave(undula, 300) | {"monitor": {}, "mesh": {"lower": [0, 0], "upper": [1500, 1500], "spacing": 1}}
    )
    job.run(*AT_ONCE, status=75)
    good = job.contents()["checkpoint.h5"]

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(good) // 2,) * 2)

    failed = job.run("--resume", "run.checkpoint_every=1h", status=3, preexec_fn=limit_files)
    assert "cannot write" in failed.errors[0]
    assert "checkpoint.h5" in failed.errors[0]
    assert job.contents()["checkpoint.h5"] == good
    assert job.run("--resume").results == job.unbroken().results


def test_a_killed_rank_ends_the_others_and_the_run_goes_on(undula):
    job = Job(undula, wave(undula, 1e6))
    with job.started("run.checkpoint_every=0.01s", ranks=3, until="checkpoint.h5") as process:
        os.kill(last_rank(process), signal.SIGKILL)
        assert process.wait(60) not in (0, 75)
    assert "resuming at step" in job.run("--resume", *AT_ONCE, ranks=2, status=75).out


def test_a_study_goes_on_from_its_last_level(undula):
    words = ["converge", ROOT / "inputs/wave/drum.toml", "run.device=cpu", "--levels", 3, "--output"]
    undula.call(*words, "whole")
    undula.call(*words, "parts", *AT_ONCE, status=75)
    while not (undula.directory / "parts/level_1").exists():
        undula.call(*words, "parts", "--resume", *AT_ONCE, status=75)
    first = (undula.directory / "parts/level_0/summary.json").read_text()
    undula.call(*words, "parts", "--resume")
    assert (undula.directory / "parts/level_0/summary.json").read_text() == first
    tables = [(undula.directory / name / "convergence.csv").read_text() for name in ("whole", "parts")]
    assert tables[0] == tables[1]


def test_a_data_file_that_has_changed_is_not_resumed(undula):
    np.save(undula.directory / "speed.npy", np.ones((78, 84)))
    job = Job(undula, wave(undula) | {"medium": {"speed": {"file": "speed.npy"}}})
    job.run(*AT_ONCE, status=75)
    job.run("--resume", *AT_ONCE, status=75)
    np.save(undula.directory / "speed.npy", np.ones((78, 84)) + np.eye(78, 84) / 9)
    assert 'the file of "medium.speed.file" has changed' in job.run("--resume", status=2).err


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_disk_that_fills_under_the_writer_ends_all_ranks(undula, ranks):
    """The limit is past what MPI needs for its own files."""
    movie = {"movie": {"kind": "snapshot", "every": 1}}
    job = Job(
        undula, wave(undula, 20) | {"monitor": movie, "mesh": {"lower": [0, 0], "upper": [999, 999], "spacing": 1}}
    )
    words = ["sh", "-c", 'trap "" XFSZ; ulimit -f 50000; exec "$@"', "sh", *undula.command_line(job.words)]
    launcher = ["mpirun", "-n", str(ranks)]
    failed = subprocess.run(launcher + words, env=os.environ | MPI_SETTINGS, capture_output=True, text=True, timeout=60)
    assert failed.returncode == 3
    assert "cannot write" in failed.stderr
    assert "movie.h5" in failed.stderr
    with h5py.File(job.folder / "movie.h5") as file:
        rows = len(file["time"])
        assert 0 < rows < 21
        assert np.array_equal(file["u"][:rows], job.unbroken().read("movie")[:rows])


def test_a_read_only_folder_is_refused_with_its_results_intact(undula):
    job = Job(undula, wave(undula))
    job.run(*AT_ONCE, status=75)
    before = job.contents()
    job.folder.chmod(0o555)
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    for option in ("--resume", "--overwrite"):
        command = as_user + undula.command_line([*job.words, option], ranks=2)
        refused = subprocess.run(command, env=os.environ | MPI_SETTINGS, capture_output=True, text=True, timeout=60)
        assert (refused.returncode, refused.stderr.count("is not writable")) == (2, 1), refused.stderr
    assert job.contents() == before


@pytest.mark.parametrize("ranks", [(1, 3), (2, 1)], ids=str)
def test_compressed_snapshots_hold_the_same_and_go_on_too(anywhere, ranks):
    quiet = {"initial": {}, "mesh": {"lower": [0, 0], "upper": [700, 600], "spacing": 1}}
    case = wave(anywhere, 50) | quiet | {"boundary": {}, "monitor": {"field": {"kind": "snapshot", "every": 10}}}
    job = Job(anywhere, case)
    job.run("monitor.field.compress=true", *AT_ONCE, ranks=ranks[0], status=75)
    packed, plain = job.run("monitor.field.compress=true", "--resume", ranks=ranks[1]), job.unbroken()
    assert_same(packed, plain)
    assert (packed.folder / "field.h5").stat().st_size < 0.2 * (plain.folder / "field.h5").stat().st_size
