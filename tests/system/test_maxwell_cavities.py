"""The frequency and the Q of hollows in conductors."""

import numpy as np
import pytest
from test_maxwell_conductors import COPPER, LIGHT_SPEED, board, box
from test_maxwell_skins import surface_resistance

from harness import dipole, maxwell, pulse


def round_cavity(end):
    """Of copper, with E along its axis."""
    hollow = {"shape": "sphere", "center": [2e-4, 1e-4], "radius": 0.02, "material": "vacuum"}
    case = maxwell([-0.023] * 2, [0.023] * 2, 0.001, end, units="si", material=COPPER, background="copper")
    source = dipole([0.003, 0], "z", pulse(4.6e9, 6.9e9))
    return case | {"boundary": {"all": "pec"}, "object": [hollow], "source": {"d": source}}


@pytest.mark.parametrize("start", ["pulse", "formula", "initial"])
def test_a_round_copper_cavity_has_a_q_of_its_radius_over_the_skin_depth(anywhere, start):
    """Only the pulse names a frequency."""
    monitor = {"kind": "resonances", "position": [0.005, 0.001], "fields": ["Ez"], "band": [4.6e9, 6.9e9]}
    case = round_cavity(1e-8) | {"monitor": {"m": monitor}}
    if start == "formula":
        case["source"]["d"]["signal"] = "sin(3.6e10 * t) * exp(-((t - 1.2e-9) / 3e-10)^2)"
    if start == "initial":
        case |= {"source": {}, "initial": {"Ez": "exp(-(x^2 + y^2) / 0.005^2)"}}
    result = anywhere.run(case)
    frequency = 2.404826 * LIGHT_SPEED / (2 * np.pi * 0.02)
    exact = 0.02 * 5.8e7 * surface_resistance(frequency)
    print(f"figure: round copper cavity from a {start}: Q off by {result.results['m']['q'] / exact - 1:.3f}")
    assert result.results["m"]["frequency"] == pytest.approx(frequency, rel=0.015)
    assert result.results["m"]["q"] == pytest.approx(exact, rel=0.05)
    assert not result.summary["warnings"]


@pytest.mark.parametrize(
    ("angle", "wall", "cells"), [(15, 5e-4, 56), (15, 35e-6, 56), (30, 5e-4, 56), (45, 35e-6, 59), (45, 5e-4, 62)]
)
def test_a_slanting_box_of_thin_copper_has_the_q_of_a_thick_one(undula, angle, wall, cells):
    a, b = 0.1, 0.07
    frequency = LIGHT_SPEED / 2 * np.hypot(1 / a, 1 / b)
    band = [0.7 * frequency, 1.3 * frequency]
    layers = [
        box([-a / 2 - more, -b / 2 - more], [a / 2 + more, b / 2 + more], material, rotation=[angle])
        for more, material in [(wall, "copper"), (0, "vacuum")]
    ]
    case = maxwell([-0.07] * 2, [0.07] * 2, 0.14 / cells, 40 / frequency, units="si", material=COPPER, object=layers)
    monitor = {"kind": "resonances", "position": [0.024, 0.007], "fields": ["Ez"], "band": band}
    result = undula.run(case | {"source": {"d": dipole([0.021, 0.006], "z", pulse(*band))}, "monitor": {"m": monitor}})
    exact = a * b / 2 * (1 / a**2 + 1 / b**2) / (b / a**2 + a / b**2) * 5.8e7 * surface_resistance(frequency)
    assert result.results["m"]["q"] == pytest.approx(exact, rel=0.05)


def slanting_cavity(angle):
    """A square of 80 mm in copper, with H along its axis, and its lowest frequency."""
    frequency = LIGHT_SPEED / 0.16
    band = [0.8 * frequency, 1.2 * frequency]
    objects = [box([-1, -1], [1, 1], "copper"), box([-0.04] * 2, [0.04] * 2, "vacuum", rotation=[angle])]
    case = board([-0.06] * 2, [0.06] * 2, objects, 1, time={"end": 1.5e-8})
    case["source"] = {"d": dipole([0.021, 0.008], "z", pulse(*band)) | {"type": "magnetic"}}
    case["monitor"] = {"m": {"kind": "resonances", "position": [0.025, 0.011], "fields": ["Hz"], "band": band}}
    return case, frequency


@pytest.mark.parametrize("angle", [10, 30, 45])
def test_a_slanting_cavity_rings_at_its_frequency_on_the_automatic_mesh(undula, angle):
    case, frequency = slanting_cavity(angle)
    result = undula.run(case)
    print(f"figure: cavity at {angle} degrees: {result.results['m']['frequency'] / frequency - 1:.4f}")
    assert result.results["m"]["frequency"] == pytest.approx(frequency, rel=0.025)
    assert not result.summary["warnings"]


@pytest.mark.parametrize("metal", ["copper", "pec"])
def test_the_bore_of_a_ring_is_a_cavity_too(undula, metal):
    ring = {"shape": "ring", "center": [0, 0], "radius": 0.055, "inner_radius": 0.05, "material": metal}
    case = slanting_cavity(0)[0] | {"object": [ring]}
    result = undula.run(case)
    assert result.results["m"]["frequency"] == pytest.approx(1.84118 * LIGHT_SPEED / (2 * np.pi * 0.05), rel=0.02)
    assert not result.summary["warnings"]
    coarse = case | {"mesh": {"lower": [-0.06] * 2, "upper": [0.06] * 2, "spacing": 0.004}}
    has_steps = metal == "copper"
    assert (
        "may shift its resonances and cut-offs by 5%" in undula.call("check", undula.write(coarse)).err
    ) == has_steps


def test_a_mesh_too_coarse_for_a_cavity_s_walls_gets_a_warning_with_the_error(undula):
    case, frequency = slanting_cavity(45)
    result = undula.run(case | {"mesh": {"lower": [-0.06] * 2, "upper": [0.06] * 2, "spacing": 0.003}})
    assert "may shift its resonances and cut-offs by 6%; cells of 0.00103 give 2%" in result.summary["warnings"][0]
    assert 0.02 < 1 - result.results["m"]["frequency"] / frequency < 0.07


def test_a_narrow_slanting_slot_rings_at_its_frequency(undula):
    case, frequency = slanting_cavity(30)
    case["object"][1] = box([-0.04, -0.0032], [0.04, 0.0032], "vacuum", rotation=[30])
    case["source"]["d"]["position"], case["monitor"]["m"]["position"] = [0.0173, 0.01], [0.026, 0.015]
    result = undula.run(case)
    print(f"figure: slanting slot: {result.results['m']['frequency'] / frequency - 1:.4f}")
    assert result.results["m"]["frequency"] == pytest.approx(frequency, rel=0.025)


@pytest.mark.parametrize("wall", [0.2e-6, 1e-6, 2e-6])
def test_a_round_wall_thinner_than_its_skin_has_the_loss_of_a_film(undula, wall):
    ring = {"shape": "ring", "center": [0, 0], "radius": 0.02 + wall, "inner_radius": 0.02, "material": "copper"}
    monitor = {"kind": "resonances", "position": [0.005, 0.001], "fields": ["Ez"], "band": [4.6e9, 6.9e9]}
    result = undula.run(round_cavity(1e-8) | {"background": "vacuum", "object": [ring], "monitor": {"m": monitor}})
    per_depth = 5.8e7 * surface_resistance(2.404826 * LIGHT_SPEED / (2 * np.pi * 0.02))
    exact = 0.02 * per_depth / ((1 + 1j) / np.tanh((1 + 1j) * wall * per_depth)).real
    print(f"figure: round film of {wall}: Q off by {result.results['m']['q'] / exact - 1:.3f}")
    assert result.results["m"]["q"] == pytest.approx(exact, rel=0.1)
