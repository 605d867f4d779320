"""Signals in a potential, and the Wigner solver's gradients."""

import numpy as np
import pytest
from test_python import notebook  # noqa: F401
from test_simulation import script

from undula import InputError, Simulation, UndulaWarning

from gradients import distance, gradient, noise, simulation, worst

pytestmark = pytest.mark.filterwarnings("ignore::undula.UndulaWarning")

TIMES = np.linspace(0, 2, 21)
OUTPUTS = ["m.x", "m.p", "m.energy", "m.purity", "m.norm", "m.near", "last.W"]


def trap(potential="x^2 / 2 + 0.05 * x^4 - u * x + 0.1 * v^2 * x^2", cells=64, **tables):
    means = {"kind": "expectation", "every": 0.5, "observables": {"near": "exp(-(x - 1)^2 - p^2)"}}
    case = {
        "solver": "wigner",
        "parameters": {"a": 0.3},
        "mesh": {"lower": [-7, -7], "upper": [7, 7], "cells": [cells, cells]},
        "time": {"end": 2, "step": 0.05},
        "signal": {"u": {"file": np.sin(2 * TIMES), "every": 0.1}, "v": {"file": np.cos(TIMES), "times": TIMES}},
        "system": {"potential": potential, "vacuum_width": 0.7},
        "initial": {"center": [0.5, 0]},
        "monitor": {"m": means, "last": {"kind": "snapshot", "stride": 3}},
    }
    return case | {key: case.get(key, {}) | table for key, table in tables.items()}


def pulses():
    return {"signal.u.file": np.sin(2 * TIMES) + 0.1 * noise(TIMES), "signal.v.file": np.cos(TIMES)}


@pytest.mark.parametrize("order", [2, 4])
@pytest.mark.parametrize("potential", ["x^2 / 2 - u * x", "x^2 / 2 + 0.1 * u * x^2 * cos(t)"])
def test_a_signal_acts_as_the_formula_that_it_samples(anywhere, order, potential):
    sampled = simulation(trap(potential, scheme={"order": order}), anywhere.device).run()
    given = simulation(trap(potential.replace("u", "sin(2 * t)"), scheme={"order": order})).run()
    for name in ("x", "p", "energy"):
        assert sampled["m"][name].values == pytest.approx(given["m"][name].values, abs=2e-5)


def test_a_signal_may_be_a_table_in_a_file_or_a_bare_array(undula, tmp_path):
    case = trap("x^2 / 2 - u * x")
    expected = Simulation(case).run()["m"].x.values
    np.savetxt(tmp_path / "pulse.csv", np.c_[TIMES, np.sin(2 * TIMES)], delimiter=",", header="time,force", comments="")
    tabled = case | {"signal": {"u": {"file": str(tmp_path / "pulse.csv")}}}
    assert undula.run(tabled).read("m", "x") == pytest.approx(expected, abs=1e-12)
    sim = Simulation(tabled)
    assert sim.run({"signal.u": np.sin(2 * sim.times)})["m"].x.values == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"signal.u": {"file": np.ones(3), "every": 1.0}}, "a spline needs 4"),
        ({"signal.u": {"file": np.ones(5), "every": 0.1}}, "signal.u"),
        ({"system.absorber": "u"}, "system.absorber"),
        ({"signal.a": {"file": np.ones(5), "every": 1.0}}, "the name of a parameter too"),
    ],
)
def test_a_bad_signal_is_refused(changes, why):
    with pytest.raises(InputError, match=why):
        Simulation(trap(), changes)


def test_a_step_that_passes_over_a_signal_gets_a_warning():
    spike = np.where(np.arange(201) == 52, 1.0, 0)
    with pytest.warns(UndulaWarning, match="a step of 0.01 meets all its samples"):
        Simulation(trap(), {"signal.u": {"file": spike, "every": 0.01}})


def test_a_population_has_its_exact_gradient(undula):
    case = trap(system={"absorber": "0.01 * x^2"})
    case["monitor"]["well"] = {"kind": "expectation", "observables": {"right": "x > 0.1"}}
    assert worst(simulation(case), pulses(), ["well.right"], reach=1e-5) < 1e-6


SETTINGS = {
    "closed": {},
    "order 4 with loss": {"scheme": {"order": 4}, "environment": {"photon_loss": 0.1}},
    "order 4": {"scheme": {"order": 4}, "environment": {"diffusion": 0.02}, "system": {"absorber": "0.01 * x^2"}},
    "lossy": {"environment": {"photon_loss": 0.2, "friction": 0.05, "diffusion": 0.1}},
    "cut steps": {"system": {"potential": "x^2 / 2 - u * x * (t < 1.23) + 0.1 * v * x^2"}},
    "classical": {"system": {"classical": True, "potential": "x^2 / 2 - u * x + 0.1 * v * x^2"}},
}


@pytest.mark.parametrize("name", SETTINGS)
def test_means_and_overlaps_have_their_exact_gradient_by_the_samples_of_signals(anywhere, name):
    assert worst(simulation(trap(**SETTINGS[name]), anywhere.device), pulses(), OUTPUTS, reach=1e-5) < 1e-6


def test_a_long_signal_and_two_degrees_of_freedom(anywhere):
    mesh = {"lower": [-5.5] * 4, "upper": [5.5] * 4, "cells": [24] * 4}
    case = trap("(x1^2 + x2^2) / 2 - u * x1 + 0.1 * v * x1 * x2", mesh=mesh, initial={"center": [0.3, 0, 0, 0.2]})
    case |= {"monitor": {"m": {"kind": "expectation", "every": 0.2}}, "time": {"end": 0.4, "step": 0.1}}
    values = {"signal.u": {"file": np.sin(np.linspace(0, 1, 300)), "every": 0.002}, "signal.v.file": np.cos(TIMES)}
    assert worst(simulation(case, anywhere.device), values, ["m.x1", "m.p2"], reach=1e-5) < 1e-6


def test_checkpoints_and_single_precision_give_the_same_gradient(anywhere):
    case = trap(**SETTINGS["lossy"])
    expected, weights, _ = gradient(simulation(case, anywhere.device), pulses(), OUTPUTS)
    found, _, pullback = gradient(simulation(case, anywhere.device, gradient_memory=0), pulses(), [], weights)
    assert "checkpoints" in pullback.storage
    assert distance(found, expected) < 1e-8
    assert distance(gradient(simulation(case, anywhere.device, "single"), pulses(), [], weights)[0], expected) < 1e-3


@pytest.mark.parametrize(("precision", "error"), [("double", 1e-5), ("single", 1e-2)])
def test_numbers_have_the_gradients_of_a_damped_oscillator(precision, error):
    """Under the force a from t = 0, its mean is a times a known function."""
    case = trap("x^2 / 2 - a * x", scheme={"order": 4}, time={"step": 0.02})
    found = simulation(case, precision=precision).vjp(
        by=["a", "initial.center", "environment.diffusion"], values={"environment.diffusion": 0.0}
    )
    gradients = found[1]({"m.x": np.arange(5) == 4, "m.energy": 0})
    assert gradients["a"] == pytest.approx(1 - np.cos(2), rel=error)
    assert gradients["initial.center"] == pytest.approx([np.cos(2), np.sin(2)], rel=error)
    assert found[1]({"m.energy": np.arange(5) == 4})["environment.diffusion"] == pytest.approx(2, rel=max(error, 1e-4))


def test_ranks_agree(anywhere):
    pytest.importorskip("mpi4py")
    text = f"""
from mpi4py import MPI
from test_wigner_gradients import *
values = pulses() | {{"parameters.a": 0.3}}
case = trap("x^2 / 2 + a * x^3 / 20 - u * x + 0.1 * v * x^2", **SETTINGS["lossy"])
expected, weights, _ = gradient(simulation(case, {anywhere.device!r}), values, OUTPUTS)
shared = simulation(case, {anywhere.device!r}, communicator=MPI.COMM_WORLD)
assert distance(gradient(shared, values, [], weights)[0], expected) < 1e-8
"""
    script(text, "mpirun", "-n", "3", OMP_NUM_THREADS="1")


def test_what_has_no_gradient_is_refused_by_name():
    case = trap(initial={"kind": "ground", "step": 0.05})
    del case["initial"]["center"]
    with pytest.raises(InputError, match=r"signal\.u: there is no gradient by this key: .*give initial\.potential"):
        Simulation(case).vjp(by=["signal.u"])
    with pytest.raises(InputError, match=r"moves a jump in the formula of system\.potential"):
        Simulation(trap("x^2 / 2 + 0.1 * (x > a)")).vjp(by=["a"])
    case = trap()
    case["monitor"]["m"]["negativity"] = True
    with pytest.raises(InputError, match=r"m\.negativity: this output cannot be differentiated"):
        Simulation(case).vjp(by=["signal.u"])[1]({"m.negativity": 1})
