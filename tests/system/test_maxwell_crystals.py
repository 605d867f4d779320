"""Full tensors, nonlinear media, and conductivity that varies in space."""

import numpy as np
import pytest
from restarts import assert_same_on_ranks_and_resumed
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation
from test_maxwell_angles import OCTAVE, cell, zeroth
from test_maxwell_substrates import layer

from exact import airy
from gradients import simulation, worst
from harness import dipole, maxwell, probe, pulse


@pytest.mark.parametrize("across", [[], [0.02], [0.02, 0.02]], ids=["1D", "2D", "3D"])
def test_a_rotated_plate_has_joness_matrix(anywhere, across):
    normal = len(across)
    first = "xyz"[(normal + 1) % 3]
    crystal = {"permittivity": np.roll([3, 4, 2], normal), "rotation": 30 * np.eye(3)[normal]}
    case = cell(
        across, 0.005, {"polarization": first}, material={"c": crystal}, object=[layer(0, 0.503, "c", normal + 1)]
    )
    result = anywhere.run(case)
    slow, fast = (airy(OCTAVE, each, 0.503)[1] * np.exp(2j * np.pi * OCTAVE * (1.3 - 0.503)) for each in (4, 2))
    cosine, sine = np.cos(np.pi / 6), np.sin(np.pi / 6)
    found = np.array([zeroth(result, "t"), zeroth(result, "t", "cross_amplitude")])
    error = np.abs(found - [slow * cosine**2 + fast * sine**2, (slow - fast) * sine * cosine]).max()
    print(f"figure: a rotated plate: {error:.1e}")
    assert error < 0.01


def test_a_tensor_by_rows_is_that_of_its_rotation_and_has_its_indices(undula):
    turn = Rotation.from_euler("xyz", [20, 50, -35], degrees=True).as_matrix()
    tensor = turn @ np.diag([2, 3, 5]) @ turn.T
    heading = np.array([1, 2, 0]) / np.sqrt(5)
    across = np.eye(3) - np.outer(heading, heading)
    exact = np.sqrt(5 * np.linalg.eigvalsh(across @ np.linalg.inv(tensor) @ across)[1:])
    case = maxwell([0, 0], [1, 1], 1 / 64, 40, background="c", boundary={"all": "periodic"})
    case["initial"] = {"Hz": "cos(2 * pi * (x + 2 * y))"}
    case["monitor"] = {"m": {"kind": "resonances", "position": [0.1, 0.2], "fields": ["Ez"], "band": [0.8, 1.8]}}
    for crystal in ({"permittivity": tensor}, {"permittivity": [2, 3, 5], "rotation": [20, 50, -35]}):
        result = undula.run(case | {"material": {"c": crystal}})
        assert result.read("m", "frequency") == pytest.approx(exact, rel=3e-3)
        energy = result.read("diagnostics", "energy")
        assert energy == pytest.approx(energy[0], rel=1e-4)


def through(material, amplitude, length):
    """A continuous wave in a medium of index 1.5, which is `material` from 0 on."""
    case = maxwell([-1], [length + 1], 0.005, 150, background="plain", object=[layer(0, length, "own", 1)])
    case["material"] = {"plain": {"index": 1.5}, "own": {"index": 1.5} | material}
    signal = f"{amplitude} * cos(pi * t) * sin(pi * min(t, 20) / 40)^2"
    case["source"] = {
        "w": {"kind": "plane_wave", "direction": "x", "position": -0.5, "polarization": "z", "signal": signal}
    }
    case["monitor"] = {"p": probe([[length + 0.5]], fields=["Ez"])}
    return case


def harmonic(result, number):
    times, values = result.read("p", "time"), result.read("p", "Ez").ravel()
    late = times > times[-1] - 40
    window = np.hanning(late.sum())
    return 2 * np.sum(window * values[late] * np.exp(1j * np.pi * number * times[late])) / window.sum()


def test_self_phase_modulation_has_its_closed_form(anywhere):
    """A pole keeps the third harmonic out of step, and leaves the index at the fundamental."""
    pole = {"lorentz": [{"frequency": 2.5, "strength": 0.96}], "index": np.sqrt(1.25)}
    runs = [anywhere.run(through(pole | {"chi3": chi3}, 2, 20)) for chi3 in (1e-12, 0.004)]
    assert "nonlinear" in "".join(runs[1].kernels)
    shift = np.angle(harmonic(runs[1], 1) / harmonic(runs[0], 1))
    exact = np.pi * 20 * 3 * 0.004 * 2**2 / (8 * 1.5)
    print(f"figure: self-phase modulation: {shift / exact - 1:.2%}")
    assert shift == pytest.approx(exact, rel=0.03)


def test_a_second_harmonic_grows_as_its_closed_form(anywhere):
    for length in (5, 10):
        found = abs(harmonic(anywhere.run(through({"chi2": 0.002}, 2, length)), 2))
        exact = 0.002 * 2**2 * np.pi * length / (2 * 1.5)
        print(f"figure: second harmonic: {found / exact - 1:.2%}")
        assert found == pytest.approx(exact, rel=0.03)


def test_a_nonlinear_spectrum_is_over_the_sources_peak(undula):
    case = through({"chi2": 0.002}, 1, 5)
    case["source"]["w"]["signal"] = pulse(0.45, 0.55)
    case["monitor"] = {"f": {"kind": "flux", "lower": [5.5], "upper": [5.5], "frequencies": [0.5, 1]}}
    result = undula.run(case)
    assert result.read("f", "flux") == pytest.approx([1, (0.002 * np.pi * 5 / 3) ** 2 / 2], rel=0.02)
    assert "warning" not in result.err


def test_the_kerr_effect_is_the_same_for_any_polarisation(undula):
    case = through({"chi3": 0.004}, 2, 3) | {"time": {"end": 70}}
    upright = harmonic(undula.run(case), 1)
    assert harmonic(undula.run(case, "source.w.polarization=[0,0.8,0.6]"), 1) == pytest.approx(0.6 * upright, abs=1e-4)


def resonator(cells):
    case = maxwell([0] * len(cells), [1] * len(cells), 0, 0, boundary={"all": "pec"})
    case["mesh"] = {"lower": [0] * len(cells), "upper": [1] * len(cells), "cells": cells}
    case["material"] = {"m": {"index": 2, "chi3": 0.5, "chi2": 0.1}}
    case["object"] = [{"shape": "sphere", "center": [0.45] * len(cells), "radius": 0.33, "material": "m"}]
    case["source"] = {"d": dipole([0.12] * len(cells), [0.9, 0.3, 0.6], pulse(0.3, 1.2))}
    return case | {"monitor": {"p": probe([[0.5] * len(cells)], fields=["Ez"])}}


def test_a_nonlinear_cavity_is_stable_for_200000_steps(undula):
    result = undula.run(resonator([16, 16]), "time.end=8800", "monitor.p.every=0.5")
    assert result.summary["steps"] >= 200_000
    assert 0.5 * np.abs(result.read("p", "Ez")).max() ** 2 / 4 > 0.03
    energy = result.read("diagnostics", "energy")[5:]
    print(f"figure: a nonlinear cavity's energy: {energy[-20:].mean() / energy[:20].mean() - 1:.2%}")
    assert energy[-20:].mean() == pytest.approx(energy[:20].mean(), rel=0.05)


def test_a_nonlinear_run_is_the_same_on_ranks_and_resumed(anywhere):
    case = resonator([10, 12, 14])
    case["source"]["d"]["polarization"] = [0.03, 0.01, 0.02]
    case["material"]["m"]["conductivity"] = 0.1
    case["material"]["c"] = {"permittivity": [2, 3, 4], "rotation": [10, 20, 30], "chi3": 0.3}
    case["object"].append({"shape": "sphere", "center": [0.7] * 3, "radius": 0.25, "material": "c"})
    assert_same_on_ranks_and_resumed(anywhere, case, 15, [("p", "Ez")])


def soil(conductivity):
    return cell(
        [],
        0.005,
        {"polarization": "z"},
        material={"soil": {"index": 2, "conductivity": conductivity}},
        object=[layer(0, 0.5, "soil", 1)],
    )


def test_a_conductivity_that_varies_has_the_solution_of_its_equation(anywhere):
    def transmitted(frequency):
        k = 2 * np.pi * frequency
        slopes = lambda x, e: [e[1], -(4 * k**2 + 1j * k * 60 * x**2) * e[0]]  # noqa: E731
        field, slope = solve_ivp(slopes, [0.5, 0], [1 + 0j, 1j * k], rtol=1e-9).y[:, -1]
        return abs(2 / (field + slope / (1j * k))) ** 2

    np.save(anywhere.directory / "soil.npy", 60 * np.linspace(-0.9, 0.9, 361) ** 2)
    for given in ("60 * x^2", {"file": "soil.npy"}):
        found = anywhere.run(soil(given)).read("t", "efficiency").ravel()
        assert found == pytest.approx([transmitted(each) for each in OCTAVE], rel=5e-3)


def test_a_conductivity_that_varies_has_a_gradient():
    values = {"material.soil.conductivity": np.maximum(0.01, 5 * np.sin(np.arange(361) / 20))}
    assert (
        worst(simulation(soil("1 + x") | {"time": {"end": 40}}), values, ["t.amplitude", "r.efficiency"], reach=1e-4)
        < 1e-3
    )


@pytest.mark.parametrize(
    ("material", "words", "message"),
    [
        ({"permittivity": [[2, 1, 0], [0, 2, 0], [0, 0, 2]]}, [], "a symmetric tensor"),
        ({"permittivity": [[2, 3, 0], [3, 2, 0], [0, 0, 2]]}, [], "principal values are positive"),
        ({"permittivity": [[2, 0], [0, 2]]}, [], "three rows of three"),
        ({"permittivity": [2, 3, 3], "rotation": 10, "conductivity": 1}, [], "no loss and no poles"),
        ({"permittivity": [2, 3, 3], "rotation": 10}, ["symmetry.x=pmc"], "none of its principal axes lies along x"),
        ({"chi2": 1}, ["symmetry.x=pmc"], "Ex is odd there"),
        ({"conductivity": "x"}, [], "conductivity of at least 0"),
        ({"conductivity": -1}, [], "at least 0"),
        ({"conductivity": "2 + x"}, ["symmetry.x=pmc"], "conductivity breaks it"),
    ],
)
def test_a_material_that_cannot_be_is_refused(undula, material, words, message):
    case = maxwell([-1, -1], [1, 1], 0.1, 1, background="m", material={"m": material})
    assert message in undula.refuse(case, *words)


@pytest.mark.parametrize("azimuth", [0, 35])
def test_a_crystal_at_a_fixed_angle_passes_what_it_does_with_bloch_sides(anywhere, azimuth):
    tables = {
        "material": {"c": {"permittivity": [2.2, 2.2, 2.9], "rotation": [50, 20, 10]}},
        "object": [layer(0, 0.6, "c", 3)],
    }
    fixed = anywhere.run(
        cell([0.02, 0.02], 0.01, {"angle": 55, "azimuth": azimuth, "polarization": "s"}, [0.9], **tables)
    )
    along = np.array([np.cos(np.radians(azimuth)), np.sin(np.radians(azimuth))])
    source = {"polarization": [-along[1], along[0], 0], "signal": pulse(0.85, 0.95)}
    bloch = cell([0.02, 0.02], 0.01, source, [0.9], **tables)
    bloch["boundary"] = {
        a: {"kind": "bloch", "k": 0.9 * np.sin(np.radians(55)) * k} for a, k in zip("xy", along, strict=True)
    }
    bloch = anywhere.run(bloch)
    for name in "rt":
        assert fixed.read(name, "efficiency").sum() == pytest.approx(bloch.read(name, "efficiency").sum(), abs=1e-3)


def test_an_automatic_mesh_resolves_a_conductivity_that_varies(undula):
    def absorbed(conductivity):
        case = cell(
            [], 1, {"polarization": "z"}, material={"m": {"conductivity": conductivity}}, object=[layer(0, 0.3, "m", 1)]
        )
        case["mesh"] = {"lower": [-0.9], "upper": [0.9], "cells_per_wavelength": 20}
        result = undula.run(case)
        return 1 - result.read("r", "efficiency") - result.read("t", "efficiency")

    assert absorbed("1000 + 1e6 * (x > 0.5)") == pytest.approx(absorbed(1000), rel=0.02)
