"""The box, the cells and the steps that trial runs choose."""

import tomllib

import numpy as np
import pytest
import qutip

import undula as package

from harness import expectation, snapshot


def unmeshed(potential, end, **tables):
    return {
        "solver": "wigner",
        "time": {"end": end},
        "monitor": {"w": snapshot(), "e": expectation()},
        **tables,
        "system": ({"potential": potential} if potential is not None else {}) | tables.get("system", {}),
    }


def chosen(result):
    return tomllib.loads((result.folder / "input.toml").read_text())


def error_of_w(result, exact):
    """Over its peak. `exact` is of x and p."""
    expected = exact(*np.meshgrid(result.read("w", "x"), result.read("w", "p")))
    return np.abs(result.read("w", "W")[-1] - expected).max() / np.abs(expected).max()


def of_state(state):
    return lambda x, p: qutip.wigner(state, x[0], p[:, 0])


@pytest.mark.parametrize("tolerance", [1e-3, 1e-6])
def test_an_orbit_far_larger_than_the_state_is_held_to_the_tolerance(anywhere, tolerance):
    case = unmeshed("x^2 / 2", 5, initial={"center": [20, 0]}, scheme={"tolerance": tolerance})
    result = anywhere.run(case)
    assert "warning" not in result.err
    error = error_of_w(result, lambda x, p: np.exp(-((x - 20 * np.cos(5)) ** 2) - (p + 20 * np.sin(5)) ** 2) / np.pi)
    assert error < tolerance
    assert chosen(result)["scheme"]["order"] == 4
    assert result.summary["cells"] <= 384 * 256


def test_a_lossy_cat_in_a_quartic_well_follows_qutip(anywhere):
    initial = {"kind": "wavefunction", "real": "exp(-(x - 2.5)^2 / 2) + exp(-(x + 2.5)^2 / 2)"}
    case = unmeshed("x^2 / 2 + 0.02 * x^4", 3, initial=initial, environment={"photon_loss": 0.05})
    case["monitor"]["e"]["every"] = 0.7
    result = anywhere.run(case)
    assert "warning" not in result.err
    assert result.read("e", "time")[:5] == pytest.approx(0.7 * np.arange(5), abs=1e-12)
    a, alpha = qutip.destroy(70), 2.5 / np.sqrt(2)
    cat = (qutip.coherent(70, alpha) + qutip.coherent(70, -alpha)).unit()
    hamiltonian, tight = a.dag() * a + 0.02 * qutip.position(70) ** 4, {"atol": 1e-11, "rtol": 1e-9, "nsteps": 10**6}
    state = qutip.mesolve(hamiltonian, cat, [0, 3], [np.sqrt(0.05) * a], options=tight).states[-1]
    assert error_of_w(result, of_state(state)) < 1e-4


def test_a_kerr_state_gets_a_box_as_it_spreads(anywhere):
    result = anywhere.run(unmeshed(None, np.pi / 2, system={"terms": "0.5 * adag^2 * a^2"}, initial={"center": [4, 0]}))
    assert "warning" not in result.err
    n = np.arange(60)
    ket = qutip.coherent(60, 4 / np.sqrt(2)).full()[:, 0] * np.exp(-0.25j * np.pi * n * (n - 1))
    assert error_of_w(result, of_state(qutip.Qobj(ket))) < 1e-6


@pytest.mark.parametrize(
    ("potential", "initial", "name", "expected"),
    [
        ("-40000 * x * (t > 0.05) * (t < 0.051)", {"width": 1}, "p", 40),
        (0, {"kind": "wavefunction", "real": "exp(-(x - 70)^2)", "phase": "33 * x"}, "x", 73.3),
        (0, {"kind": "wavefunction", "real": "exp(-x^2) + exp(-(x - 30)^2)"}, "purity", 1),
        # A faint order of a grating: its mean p² is (k A)² / 2 more.
        *[(f"cos({k} * x) * (t < 1e-4) * 100", {"width": 2}, "energy", 1 / 32 + k**2 * 0.01**2 / 4) for k in (7, 9)],
    ],
)
def test_what_never_crosses_an_edge_is_found_too(undula, potential, initial, name, expected):
    result = undula.run(unmeshed(potential, 0.1, initial=initial))
    assert "warning" not in result.err
    assert result.results["e"][name] == pytest.approx(expected, rel=1e-4)


def test_states_are_found_in_si_units_and_in_far_wells(undula):
    hbar, mass, omega = 1.054571817e-34, 1e-18, 6e5
    system = {"hbar": hbar, "mass": mass}
    trap = undula.run(unmeshed(f"{mass * omega**2 / 2} * x^2", 1e-5, system=system, initial="ground"))
    assert trap.results["energy"] == pytest.approx(hbar * omega / 2, rel=1e-6, abs=0)
    morse = undula.run(unmeshed("50 * (1 - exp(-0.2 * (x - 40)))^2", 0, initial={"kind": "excited", "level": 2}))
    assert morse.read("states", "energy") == pytest.approx([2 * v - 0.02 * v**2 for v in (0.5, 1.5, 2.5)], rel=1e-5)
    betas = np.array([0.1, 3])
    hot = undula.run(unmeshed("x^2 / 2", 0, initial={"kind": "gibbs", "beta": betas}))
    assert hot.read("states", "energy") == pytest.approx(0.5 / np.tanh(betas / 2), rel=1e-4)
    assert "warning" not in trap.err + morse.err + hot.err


def test_two_modes_show_in_their_names(undula):
    case = unmeshed(None, 1, system={"terms": "a1dag * a2 + a2dag * a1"}, initial={"center": [0.5, 0, 0, 0]})
    found = undula.run(case | {"monitor": {"e": expectation()}}).results["e"]
    assert [found["x1"], found["p2"]] == pytest.approx([0.5 * np.cos(1), -0.5 * np.sin(1)], abs=1e-6)


def test_a_following_box_gets_its_cells(undula):
    case = unmeshed("-x^2 / 2", 6, initial={"width": 0.5**0.5}, mesh={"frame": "follow"})
    case["monitor"] = {"e": expectation(observables={"x2": "x^2"})}
    assert undula.run(case, "time.step=0.002").results["e"]["x2"] == pytest.approx(np.cosh(12) / 2, rel=1e-4)


@pytest.mark.parametrize(
    "given",
    [
        {"mesh": {"lower": [-9, -10], "upper": [9, 10]}},
        {"mesh": {"lower": [-9, -10], "upper": [9, 10], "spacing": 0.25}},
        {"mesh": {"cells": [100, 90]}},
        {"time": {"end": 2, "step": 0.002}},
    ],
)
def test_what_is_given_stays(undula, given):
    result = undula.run(unmeshed("x^2 / 2", 2, initial={"center": [3, 0]}) | given)
    for table, keys in given.items():
        assert {key: np.ravel(chosen(result)[table][key]).tolist() for key in keys} == {
            key: np.ravel(value).tolist() for key, value in keys.items()
        }
    assert result.results["e"]["x"] == pytest.approx(3 * np.cos(2), abs=1e-4)


def test_the_choice_is_recorded_and_is_the_same_on_any_ranks(undula):
    case = unmeshed("x^2 / 2 + 0.05 * x^4", 0.4, initial={"center": [1, 0]})
    whole = undula.run(case, "run.checkpoint_every=1h")
    for again in (undula.run(case, ranks=3), undula.run(whole.folder / "input.toml")):
        np.testing.assert_array_equal(again.read("w", "W"), whole.read("w", "W"))
    first = chosen(whole)
    words = ["run.checkpoint_every=1h", "time.end=0.5", "--resume", "--output", whole.folder]
    undula.call(undula.write(case), *undula.settings, *words)
    assert whole.summary["steps"] == round(0.5 / first["time"]["step"])
    assert chosen(whole)["mesh"] == first["mesh"]


def test_sweeps_studies_and_simulations_take_such_inputs(anywhere):
    case = unmeshed("x^2 / 2", 1, initial={"center": ["far", 0]}, parameters={"far": 2}, monitor={"e": expectation()})
    swept = package.load(anywhere.run(case, "--vary", "far=1,4,9", command="sweep").folder)
    assert swept.table["results.e.x"].values == pytest.approx(np.cos(1) * np.array([1, 4, 9]), abs=1e-4)
    anywhere.run(case, "time.end=6", "--refine", "time", "--expect-order", "4", command="converge")
    simulation = package.Simulation(case, {"run.device": anywhere.device})
    assert float(simulation.run({"parameters.far": 1.9})["e"].x[-1]) == pytest.approx(1.9 * np.cos(1), abs=1e-4)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["system.potential=-x^2", "initial.width=1", "mesh.memory_limit=0.002"], "mesh.memory_limit is 0.002 GiB"),
        (["initial.center=[3, 0]", "mesh.lower=[-8, -4]", "mesh.upper=[8, 4]"], "reaches the edge of the box in p"),
        (["initial=steady", "environment.photon_loss=1"], "needs lower and upper"),
        (["initial=ground", "system.potential=x^2 - 0.1 * x^3"], "no lowest point"),
        (["initial={kind = 'wavefunction', real = 'cos(x)'}"], "no box was found"),
        (["system.potential=20 * (abs(x) < 0.5)", "initial={center = [-3, 6], width = 0.7}"], "Smooth it"),
        (["mesh.spacing=0.1"], "needs lower and upper"),
        (["mesh.frame=follow"], "needs time.step"),
        (["monitor.c={kind = 'correlation', later = 'x', earlier = 'x'}"], "needs time.step"),
    ],
)
def test_what_cannot_be_chosen_is_refused(undula, words, message):
    assert message in undula.refuse(unmeshed("x^2 / 2", 10), *words)


def test_a_chosen_box_holds_the_fringes_of_a_scattered_packet(undula):
    result = undula.run(unmeshed("2 / cosh(x)^2", 5, initial={"center": [-6, 2], "width": 1}))
    assert "warning" not in result.err
    assert result.read("e", "time") == pytest.approx(np.linspace(0, 5, 101))


@pytest.mark.parametrize("barrier", ["2 / cosh(2 * x)^2", "2 * cosh(2 * x)^-2", "2 / (1 + exp(4 * x))"])
def test_a_barrier_whose_exponential_overflows_far_away_has_order_4(undula, barrier):
    """The packet has not yet reached it."""
    case = unmeshed(barrier, 0.4, initial={"center": [20, -2], "width": 1.5}, scheme={"order": 4})
    case["mesh"] = {"lower": [-400, -5], "upper": [400, 1], "cells": [2048, 64]}
    assert undula.run(case, "time.step=0.1").results["e"]["x"] == pytest.approx(19.2, abs=1e-8)
