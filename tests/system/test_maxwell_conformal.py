"""Curved and slanting perfect conductors."""

import numpy as np
import pytest
from restarts import assert_same_on_ranks_and_resumed
from scipy import special

from harness import dipole, maxwell, observed_orders, probe, pulse

SPHERE_ROOT = 2.743707


def cavity(hollow, dimension, spacing, frequency, polarization):
    case = maxwell([-1.2] * dimension, [1.2] * dimension, spacing, 14 / frequency, background="pec")
    case["boundary"] = {"all": "pec"}
    case["object"] = [{"center": [0.013, 0.031, 0.022][:dimension], "material": "vacuum"} | hollow]
    band = [0.6 * frequency, 1.25 * frequency]
    case["source"] = {"d": dipole([0.1, 0.15, 0.05][:dimension], polarization, pulse(0.4 * frequency, 1.6 * frequency))}
    field = "E" + polarization
    return case | {
        "monitor": {
            "m": {"kind": "resonances", "position": [-0.2, 0.1, 0.1][:dimension], "band": band, "fields": [field]}
        }
    }


def error_of(result, frequency):
    return result.read("m", "frequency")[np.argmax(result.read("m", "amplitude"))] / frequency - 1


def test_a_spherical_cavity_converges_nearly_at_second_order(anywhere):
    frequency, cells = SPHERE_ROOT / (2 * np.pi), [5, 10, 20]
    runs = [anywhere.run(cavity({"shape": "sphere", "radius": 1}, 3, 1 / each, frequency, "z")) for each in cells]
    errors = np.abs([error_of(each, frequency) for each in runs])
    print("figure: a spherical cavity:", errors, observed_orders(cells, errors))
    assert errors[-1] < 4e-4
    assert observed_orders(cells, errors).min() > 1.6  # Borrowed area moves the wall by 0.002 of a cell.
    assert "steps" not in runs[0].err
    stepped = anywhere.run(cavity({"shape": "sphere", "radius": 1}, 3, 0.1, frequency, "z"), "scheme.conformal=false")
    assert abs(error_of(stepped, frequency)) > 5 * errors[1]


@pytest.mark.parametrize(
    ("polarization", "root"), [("z", special.jn_zeros(0, 1)[0]), ("x", special.jnp_zeros(1, 1)[0])]
)
def test_a_filled_round_cavity_has_its_resonances(undula, polarization, root):
    frequency = root / (2 * np.pi * 1.5)
    case = cavity({"shape": "cylinder", "radius": 1, "material": "glass"}, 2, 0.05, frequency, polarization)
    case["object"].insert(0, {"shape": "box", "lower": [-2, -2], "upper": [2, 2], "material": "pec"})
    result = undula.run(case | {"background": "vacuum", "material": {"glass": {"index": 1.5}}})
    print(f"figure: a round cavity, {polarization}: {error_of(result, frequency):.1e}")
    assert abs(error_of(result, frequency)) < 2e-4


@pytest.mark.parametrize("angle", [10, 30, 45])
def test_a_slanting_square_cavity_has_its_resonance(undula, angle):
    square = {"shape": "polygon", "vertices": 0.75 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]), "rotation": angle}
    error = error_of(undula.run(cavity(square, 2, 0.05, 1 / 3, "x")), 1 / 3)
    print(f"figure: a square cavity at {angle}: {error:.1e}")
    assert abs(error) < 1e-3


def test_a_round_line_has_its_modes(undula):
    case = maxwell([-1.1, -1.1, 0], [1.1, 1.1, 0.2], 0.05, 0.1, background="pec")
    rod = {"shape": "cylinder", "center": [0, 0, 0], "radius": 1, "material": "vacuum"}
    window = {"kind": "modes", "lower": [-1.1, -1.1, 0.1], "upper": [1.1, 1.1, 0.1], "frequencies": [0.5]}
    pipe = undula.run(case | {"object": [rod], "monitor": {"m": window}}).read("m", "effective_index").ravel()[0]
    coax = undula.run(case | {"object": [rod, rod | {"radius": 0.3, "material": "pec"}], "monitor": {"m": window}})
    print("figure: a pipe and a coaxial line:", pipe, coax.read("m", "effective_index"))
    assert pipe == pytest.approx(np.sqrt(1 - (special.jnp_zeros(1, 1)[0] / np.pi) ** 2), abs=2e-4)
    assert coax.read("m", "effective_index").ravel()[0] == pytest.approx(1, abs=5e-4)


def jumble(seed):
    random = np.random.default_rng(seed)
    case = maxwell([0, 0, 0], [1, 1, 1], 0, 150, boundary={"all": "pec", "x": "periodic"})
    case["mesh"] = {"lower": [0, 0, 0], "upper": [1, 1, 1], "cells": random.integers(9, 20, 3)}
    case["material"] = {"glass": {"index": 1.2}}
    case["object"] = []
    for n in range(14):
        shape = {"shape": "ellipsoid", "center": random.uniform(0, 1, 3), "radii": random.uniform(0.03, 0.3, 3)}
        if n % 2:
            shape = {
                "shape": "box",
                "lower": shape["center"] - shape["radii"],
                "upper": shape["center"] + shape["radii"] / 2,
            }
        case["object"].append(
            shape | {"rotation": random.uniform(0, 90, 3), "material": ["pec", "pec", "vacuum", "pec", "glass"][n % 5]}
        )
    case["initial"] = {name: f"sin(1000 * (x + 2 * y + {n + 3} * z)^2)" for n, name in enumerate(["Ex", "Ey", "Ez"])}
    return case | {"monitor": {"p": probe(random.uniform(0, 1, (20, 3)), fields=["Ez"])}}


@pytest.mark.parametrize("seed", range(4))
def test_any_conductors_are_stable_at_the_default_step(undula, seed):
    trace = np.abs(undula.run(jumble(seed)).read("p", "Ez"))
    assert 0 < trace[len(trace) // 2 :].max() < 2 * trace[: len(trace) // 2].max()


def test_they_are_the_same_on_ranks_and_resumed(anywhere):
    assert_same_on_ranks_and_resumed(anywhere, jumble(9), 3, [("p", "Ez")])
