"""A step, in time or in β, that is too long is told its true error, and the step that it is offered does."""

import re

import numpy as np
import pytest
import qutip
from scipy.linalg import expm

from harness import expectation, observed_orders, snapshot, wigner

SQUARES = {"means": expectation(observables={"x2": "x^2", "p2": "p^2"})}


def advice(result):
    """The error, and the step."""
    found = re.search(r"about ([\d.]+)(%?).*; a step of (\S+) would", result.err)
    return float(found[1]) / (100 if found[2] else 1), float(found[3])


@pytest.mark.parametrize(
    ("order", "initial", "quanta"),
    [
        (2, {"kind": "ground", "step": 1}, 1),
        (2, {"kind": "excited", "step": 0.4}, 3),
        (2, {"kind": "gibbs", "beta": 1.5, "step": 0.4}, 1 / np.tanh(1.875)),
        (4, {"kind": "ground", "step": 1.8}, 1),
    ],
)
def test_a_long_step_in_beta_is_told_its_error(anywhere, order, initial, quanta):
    """The state is cooled in a trap of its own, with m = 2 and ħω = 2.5."""
    tables = {"system": {"mass": 2, "hbar": 0.5}, "scheme": {"order": order}, "monitor": SQUARES}
    case = wigner([1.6, 16], 64, "x^2", initial=initial | {"potential": "25 * x^2"}, **tables)

    def error_of(result):
        means = result.results["means"]
        return np.abs(np.array([means["x2"] / 0.025, means["p2"] / 2.5]) / quanta - 1).max()

    coarse = anywhere.run(case)
    error, step = advice(coarse)
    assert error == pytest.approx(error_of(coarse), rel=0.25)
    fine = anywhere.run(case, f"initial.step={step}")
    assert error_of(fine) < 1.2e-3
    assert fine.summary["warnings"] == []


@pytest.mark.parametrize(
    ("environment", "drags", "step"),
    [({"photon_loss": 10}, (5, 5), 0.1), ({"friction": 5, "temperature": 1}, (0, 10), 0.05)],
)
def test_a_step_that_is_long_beside_the_damping_is_told_its_error(undula, environment, drags, step):
    rates = [[-drags[0], 1, 0], [-1, -drags[1], 4], [0, 0, 0]]
    exact = (expm(2 * np.array(rates)) @ [0, 0, 1])[0]
    case = wigner([8, 8], 48, "x^2 / 2 - 4 * x", 2, step, environment=environment, monitor=SQUARES)
    coarse = undula.run(case)
    error, step = advice(coarse)
    assert error == pytest.approx(coarse.results["means"]["x"] / exact - 1, rel=0.25)
    fine = undula.run(case, f"time.step={step}")
    assert fine.results["means"]["x"] == pytest.approx(exact, rel=1.2e-3)
    assert "damping" not in fine.err


def test_a_trap_that_is_switched_on_at_the_start_is_told_its_phase_error(anywhere):
    tables = {"system": {"kinetic": "2 * p^2"}, "initial": {"center": [1, 0], "width": 0.5**0.5}}
    result = anywhere.run(wigner([8, 8], 48, "2 * x^2 * (t > 0)", 20, 0.1, monitor=SQUARES, **tables))
    means = result.results["means"]
    assert advice(result)[0] == pytest.approx(abs(np.angle((means["x"] + 1j * means["p"]) * np.exp(80j))), rel=0.2)


def test_a_quartic_well_is_told_of_a_long_step(undula):
    case = wigner([5, 12], 96, "x^4 / 2", 20, 0.2, initial={"center": [0.3, 0], "width": 0.54})
    _, step = advice(undula.run(case, "scheme.tail_limit=1"))
    assert "out of phase" not in undula.run(case, f"time.step={step}").err


def test_a_trap_that_is_switched_on_late_is_told_its_error(undula):
    case = wigner(
        [6, 24], 96, "8 * x^2 * (t > 6)", 10, 0.1, initial={"width": 0.35}, system={"kinetic": "p^2 / 2 * (t > 6)"}
    )
    lag = 16 * (np.arcsin(0.2) / 0.2 - 1)
    assert advice(undula.run(case))[0] == pytest.approx(lag, rel=0.25)


def test_order_4_holds_under_photon_loss_in_a_driven_quartic_well(anywhere):
    tables = {
        "scheme": {"order": 4},
        "system": {"vacuum_width": 0.5**0.5},
        "initial": {"center": [2, 0]},
        "environment": {"photon_loss": 0.6, "occupation": 0.5},
        "monitor": {"w": snapshot()},
    }
    case = wigner([8, 12], 128, "x^2 / 2 + 0.05 * x^4 - x * cos(2 * t)", 2, 1, **tables)
    a, x = qutip.destroy(90), qutip.position(90)
    hamiltonian = [a.dag() * a + 0.05 * x**4, [-x, lambda t: np.cos(2 * t)]]
    baths, tight = [0.9**0.5 * a, 0.3**0.5 * a.dag()], {"atol": 1e-12, "rtol": 1e-10, "nsteps": 10**6}
    state = qutip.mesolve(hamiltonian, qutip.coherent(90, 2**0.5), [0, 2], baths, options=tight).states[-1]
    counts = np.array([10, 20, 40])
    runs = [anywhere.run(case, f"time.step={2 / count}") for count in counts]
    exact = qutip.wigner(state, runs[0].read("w", "x"), runs[0].read("w", "p"))
    errors = [np.abs(run.read("w", "W")[-1] - exact).max() for run in runs]
    assert observed_orders(counts, errors) == pytest.approx(4, abs=0.2)


@pytest.mark.parametrize("frame", ["fixed", "follow"])
def test_order_4_holds_under_friction(undula, frame):
    tables = {"initial": {"center": [2, 1], "width": 0.6}, "environment": {"friction": 0.3, "diffusion": 0.5}}
    case = wigner([(-7, 8), (-9, 9)], 96, "x^2 / 2", 2, 1, scheme={"order": 4}, monitor=SQUARES, **tables)
    rates = [[0, 2, 0, 0], [-1, -0.6, 1, 0], [0, -2, -1.2, 1], [0, 0, 0, 0]]
    exact = (expm(2 * np.array(rates)) @ [4.36, 2, 1 + 1 / 1.44, 1])[2]
    counts = np.array([5, 10, 20])
    runs = [undula.run(case, f"time.step={2 / count}", f"mesh.frame={frame}") for count in counts]
    errors = [abs(run.results["means"]["p2"] - exact) for run in runs]
    assert observed_orders(counts, errors) == pytest.approx(4, abs=0.2)
