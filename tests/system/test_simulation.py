"""`undula.Simulation` against the program, with other values, and in a process that lives on."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from test_python import notebook  # noqa: F401

import undula
from undula import EXAMPLES, InputError, RunError, Simulation, UndulaError, UndulaWarning

from harness import dipole, expectation, maxwell, point, probe, pulse, rain, ricker, snapshot, water, wave, wigner

pytestmark = pytest.mark.filterwarnings("ignore::undula.UndulaWarning")

WAVE = wave(
    mesh={"lower": [0, 0], "upper": [1, 0.75], "cells": [48, 36]},
    time={"end": 0.8},
    medium={"speed": 1, "max_speed": 1.5},
    boundary={"all": "pml"},
    source={"shot": point([0.5, 0.4], ricker(3))},
    monitor={
        "line": probe([[0.2, 0.1], [0.71, 0.33]], every=0.02),
        "movie": snapshot(every=0.4),
        "peak": {"kind": "envelope"},
        "tone": {"kind": "frequency_field", "frequencies": [2, 3]},
    },
)
LIGHT = maxwell(
    [0, 0],
    [2, 1.5],
    0.05,
    12,
    material={"glass": {"permittivity": 2}, "metal": {"permittivity": 1.5, "conductivity": 2}},
    background="glass",
    object=[{"name": "rod", "shape": "sphere", "center": [1.3, 0.7], "radius": 0.2, "material": "metal"}],
    source={"lamp": dipole([0.6, 0.7], "z", pulse(0.6, 1.4))},
    monitor={
        "eye": probe([[1.7, 0.4]]),
        "out": {"kind": "flux", "lower": [0.3, 0.3], "upper": [1.7, 1.2], "frequencies": [0.9, 1.1]},
        "tone": {"kind": "frequency_field", "frequencies": [1], "fields": ["Ez"]},
    },
)
FLOOD = water(
    [40, 30],
    [40, 30],
    20,
    terrain={"bed": "0.02 * x", "manning": 0.03},
    initial={"level": 0.3},
    boundary={"x_upper": {"kind": "discharge", "value": "2 + t / 10"}, "x_lower": "open"},
    source={"storm": rain("100 * t")},
    monitor={"gauge": probe([[10, 10]], every=1), "worst": {"kind": "envelope"}, "maps": snapshot()},
)
WELL = wigner(
    [7, 7],
    [64, 64],
    "x^2 / 2 + a * x^4",
    1,
    0.05,
    parameters={"a": 0.01},
    initial={"kind": "gibbs", "beta": [1, 2], "step": 0.05},
    monitor={"means": expectation(every=0.25), "state": snapshot()},
)


def smooth(shape, lowest, highest):
    y, x = np.meshgrid(*[np.linspace(0, 1, count) for count in shape], indexing="ij")
    return lowest + (highest - lowest) * np.sin(2 * x + y) ** 2


JOBS = {
    "wave": (WAVE, {"medium.speed": smooth((37, 49), 0.9, 1.4).astype("f4")}),
    "maxwell": (LIGHT, {"material.glass.permittivity": smooth((31, 41), 2, 3)}),
    "shallow_water": (FLOOD, {"terrain.manning": smooth((30, 40), 0.02, 0.06)}),
    "wigner": (WELL, {"system.potential": "x^2 / 2 + 0.1 * x", "parameters.a": 0}),
}


def on(device, case):
    return case | {"run": {"device": device}}


def assert_same(found, expected):
    assert sorted(found) == sorted(expected)
    for name in expected:
        mine, theirs = found[name].copy(), expected[name].copy()
        for data in (mine, theirs):
            data.attrs.pop("input")
        xr.testing.assert_identical(mine, theirs)
        assert {key: each.dtype for key, each in mine.items()} == {key: each.dtype for key, each in theirs.items()}
    assert found.summary["results"] == expected.summary["results"]


def differ(one, other):
    return one.summary["results"] != other.summary["results"]


@pytest.mark.parametrize("solver", JOBS)
def test_it_gives_the_programs_bits_and_writes_no_file(anywhere, solver):
    case, values = JOBS[solver]
    case = on(anywhere.device, case)
    before = sorted(Path().rglob("*"))
    simulation = Simulation(case)
    first, reset, changed, back = (simulation.run(given) for given in (None, None, values, None))
    assert sorted(Path().rglob("*")) == before
    expected = undula.run(case, output="first")
    for found in (first, reset, back):
        assert_same(found, expected)
    fixed = {"time.step": simulation.step} if simulation.step else {}
    assert_same(changed, undula.run(case, values | fixed, output="changed"))
    assert differ(changed, first)
    assert_same(changed, undula.run(changed.input, output="again"))


SINGLE_RUNS = ["maxwell/measured_film", "maxwell/guide", "maxwell/bands", "wave/transducer", "shallow_water/dam_break"]
SINGLE_RUNS += ["wigner/cat", "wigner/thermal"]


@pytest.mark.parametrize("name", SINGLE_RUNS)
def test_examples_give_the_programs_bits_twice(anywhere, name):
    path, settings = EXAMPLES / f"{name}.toml", {"run.device": anywhere.device}
    simulation = Simulation(path, settings)
    expected = undula.run(path, settings)
    assert_same(simulation.run(), expected)
    assert_same(simulation.run(), expected)


def test_a_wave_stepper_takes_new_speeds_signals_and_initial_fields_as_a_new_one_would(anywhere):
    case = on(anywhere.device, WAVE) | {"time": {"end": 0.8, "step": 0.004}}
    case["source"] = case["source"] | {
        "piston": {"kind": "disc", "center": [0.5, 0.2], "radius": 0.1, "signal": ricker(2)}
    }
    simulation = Simulation(case)
    simulation.run()
    for values in [
        {"medium.speed": smooth((37, 49), 1, 1.5)},
        {"medium.speed": smooth((10, 13), 0.8, 1.1), "source.shot.signal": ricker(2.5)},
        {"medium.speed": "where(y > 0.3 + x / 10, 1.3, 1)", "initial.u": "exp(-200 * ((x - 0.5)^2 + (y - 0.4)^2))"},
        {"medium.density": "1 + x"},
        {"medium.speed": 1.2},
    ]:
        assert_same(simulation.run(values), Simulation(case, values).run())


@pytest.mark.parametrize(
    ("case", "values", "words"),
    [
        (WAVE, {"medium.speed": 1.6}, r"values: medium.speed: it reaches 1.6.*medium.max_speed reserves"),
        (WAVE | {"medium": {"speed": 1}}, {"medium.speed": 1.01}, "medium.max_speed reserves"),
        (WAVE, {"medium.speed": -np.ones((37, 49))}, "values: medium.speed: expected a positive"),
        (WAVE, {"medium.speed": np.ones(7)}, r"values: medium.speed: the array has shape \[7\]"),
        (WAVE, {"medium.sped": 1}, r'values: medium.sped: unknown key "sped"; did you mean "speed"'),
        (WAVE, {"mesh.cells": [8, 8]}, "values: mesh.cells: this is fixed"),
        (WAVE, {"boundary.all": "periodic"}, "change the sides"),
        (WAVE, {"source.shot.position": [0.01, 0.0]}, r"need an absorbing layer of \d+ cells"),
        (LIGHT, {"material.glass.permittivity": 1}, "unstable.*time.courant reserves"),
        (WELL, {"parameters.b": 1}, 'values: source defines no parameter "b"'),
    ],
)
def test_values_that_it_cannot_serve_are_refused_and_it_lives_on(case, values, words):
    case = on("cpu", case)
    if "source.shot.position" in values:
        case |= {"mesh": {"lower": [0, 0], "upper": [4, 0.75], "cells": [192, 36]}}
    simulation = Simulation(case)
    expected = simulation.run()
    with pytest.raises(InputError, match=words):
        simulation.run(values)
    assert_same(simulation.run(), expected)


def test_errors_name_the_python_argument():
    for make in (Simulation, undula.run):
        with pytest.raises(InputError, match=r"^source: medium.speed: expected a positive"):
            make(on("cpu", WAVE) | {"medium": {"speed": -1}})
        with pytest.raises(InputError, match=r"^overrides: medium.speed: expected a positive"):
            make(on("cpu", WAVE), {"medium.speed": -1})
    undula.run(on("cpu", WAVE))
    with pytest.raises(InputError, match="overwrite=True"):
        undula.run(on("cpu", WAVE))


def test_an_automatic_mesh_is_kept_while_it_serves():
    case = on("cpu", LIGHT) | {"mesh": {"lower": [0, 0], "upper": [2, 1.5], "cells_per_wavelength": 12}}
    case["material"] = {"glass": {"permittivity": 2}, "metal": {"permittivity": 4}}
    simulation = Simulation(case)
    first, moved = simulation.run(), simulation.run({"object.rod.radius": 0.19})
    assert differ(first, moved)
    assert np.array_equal(first["tone"].x, moved["tone"].x)
    with pytest.raises(InputError, match="need another mesh"):
        simulation.run({"material.metal.permittivity": 12})


def test_a_later_end_keeps_the_step():
    simulation = Simulation(on("cpu", WAVE))
    with pytest.warns(UndulaWarning, match="does not divide the run"):
        summary = simulation.run({"time.end": 0.8 + 10.5 * simulation.step}).summary
    assert (summary["step"], summary["steps"]) == (simulation.step, len(simulation.times) + 10)


def test_a_nan_raises_and_it_lives_on(anywhere):
    simulation = Simulation(on(anywhere.device, WAVE))
    expected = simulation.run()
    with pytest.raises(RunError, match="the field u is NaN or infinite"):
        simulation.run({"source.shot.signal": "sqrt(0.3 - t)"})
    assert_same(simulation.run(), expected)


def test_lack_of_memory_raises():
    with pytest.raises(InputError, match="too many for memory"):
        Simulation(on("cpu", WAVE), {"mesh.cells": [10**6, 10**6]})
    with pytest.raises(InputError, match="the results take"):
        Simulation(on("cpu", WAVE), {"mesh.cells": [1000, 1000], "time.end": 1000, "monitor.movie.every": 1e-3})


def script(text, *launcher, **settings):
    Path("script.py").write_text(f"import undula, numpy as np\nfrom test_simulation import *\n{text}")
    path = os.pathsep.join([os.environ["PYTHONPATH"], str(Path(__file__).parent), *sys.path])
    env = os.environ | {"PYTHONPATH": path} | settings
    done = subprocess.run(
        [*launcher, sys.executable, "script.py"], env=env, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_an_allocation_that_fails_in_a_run_raises_and_it_lives_on(anywhere):
    text = f"""
simulation = Simulation(on({anywhere.device!r}, WAVE))
runs = []
for n in range(12):
    try:
        runs.append(simulation.run({{"medium.density": "1 + x"}}))
    except UndulaError as error:
        print(error)
for run in runs:
    assert_same(run, runs[0])
"""
    assert script(text, UNDULA_TEST_FAILED_ALLOCATION="150").stdout.count("out of memory") == 1


def test_ctrl_c_raises_while_other_threads_run_and_it_lives_on():
    simulation = Simulation(on("cpu", WAVE))
    expected = simulation.run()
    # The timer's thread needs the GIL, and the run would take hours.
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        simulation.run({"time.end": 1e6, "monitor": {}})
    assert_same(simulation.run(), expected)


def test_a_progress_bar_shows_only_where_it_is_wanted(capsys):
    simulation = Simulation(on("cpu", WAVE), {"monitor": {}})
    for progress, is_shown in [(None, False), (True, True)]:
        threading.Timer(1.3 if progress is None else 0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            simulation.run({"time.end": 1e6}, progress=progress)
        assert ("%|" in capsys.readouterr().err) == is_shown


def test_threads_each_run_their_own(anywhere):
    def work(solver):
        case, values = JOBS[solver]
        simulation = Simulation(on(anywhere.device, case))
        return [simulation.run(values) for _ in range(4)]

    names = [*JOBS, "wave", "wigner"]
    with ThreadPoolExecutor(len(names)) as pool:
        together = list(pool.map(work, names))
    for name, runs in zip(names, together, strict=True):
        expected = Simulation(on(anywhere.device, JOBS[name][0])).run(JOBS[name][1])
        for run in runs:
            assert_same(run, expected)


def test_many_runs_leave_the_memory_flat_and_start_no_mpi(anywhere, full):
    text = f"""
import ctypes
def held():
    return int(open("/proc/self/statm").read().split()[1]) * 4096
case = on({anywhere.device!r}, WAVE) | {{"mesh": {{"lower": [0, 0], "upper": [1, 1], "cells": [16, 16]}}}}
case["time"] = {{"end": 0.2}}
simulation = Simulation(case)
def loop(count):
    for n in range(count):
        values = {{"medium.speed": np.full((17, 17), 1 + n % 7 / 20)}}
        values |= {{"medium.density": "1 + x"}} if n % 10 == 0 else {{}}
        run = (simulation if n % 50 else Simulation(case)).run(values)
    return run
expected = loop(70)
assert_same(loop(70), expected)
def growth():
    before = held()
    assert_same(loop({10_010 if full else 700}), expected)
    return held() - before
print(min(growth(), growth()))  # A leak grows in both, but the heap may take one step at any time.
started = ctypes.c_int()
ctypes.CDLL(undula.installation.engine().__file__).MPI_Initialized(ctypes.byref(started))
assert not started.value
"""
    grown = int(script(text).stdout)
    print(f"figure: the process grew by {grown} bytes")
    assert grown < 1 << 20


def test_two_ranks_each_get_the_programs_bits(anywhere):
    pytest.importorskip("mpi4py")
    for name, (case, values) in JOBS.items():
        case = case | {"run": {"device": anywhere.device, "share_gpu": True}}
        step = Simulation(case).step
        undula.run(case, ranks=2, output=f"{name}.first")
        undula.run(case, values | ({"time.step": step} if step else {}), ranks=2, output=f"{name}.changed")
    text = f"""
from mpi4py import MPI
before = sorted(Path().rglob("*"))
for name, (case, values) in JOBS.items():
    with Simulation(on({anywhere.device!r}, case), communicator=MPI.COMM_WORLD) as shared:
        for given in (None, None, values, values):
            run = shared.run(given)
            assert run.summary["ranks"] == 2
            assert_same(run, undula.load(f"{{name}}.changed" if given else f"{{name}}.first"))
        with pytest.raises(InputError, match="unknown key"):
            shared.run({{"nothing": 1}})
assert sorted(Path().rglob("*")) == before
"""
    script(text, "mpirun", "-n", "2")


@pytest.mark.parametrize("library", ["torch", "jax"])
def test_tensors_give_the_bits_of_arrays(anywhere, library):
    module = pytest.importorskip(library)
    simulation = Simulation(on(anywhere.device, WAVE))
    for shape in [(37, 49), (12, 9)]:
        speed = smooth(shape, 1, 1.4).astype("f4")
        if library == "torch":
            tensor = torch_tensor(module, speed, "cuda" if anywhere.device == "gpu" else "cpu")
        else:
            tensor = module.device_put(speed, module.devices(anywhere.device)[0])
        expected = undula.run(on(anywhere.device, WAVE), {"medium.speed": speed}, overwrite=True)
        assert_same(simulation.run({"medium.speed": tensor}), expected)
        assert_same(Simulation(on(anywhere.device, WAVE), {"medium.speed": tensor}).run(), expected)
        assert_same(
            Simulation(on("cpu", WAVE)).run({"medium.speed": tensor}),
            Simulation(on("cpu", WAVE)).run({"medium.speed": speed}),
        )


def torch_tensor(torch, array, device):
    """As an optimiser has it: a transposed view of a result that needs gradients."""
    return (torch.tensor(array.T.copy(), device=device, requires_grad=True) * 1).T


def test_a_closed_simulation_says_so():
    with Simulation(on("cpu", WAVE)) as simulation:
        assert simulation.shape == (37, 49)
        assert simulation.coords["y"][-1] == 0.75
    with pytest.raises(UndulaError, match="closed"):
        simulation.run()
