"""Plane waves at a fixed angle in periodic cells, and from any direction in a box."""

import numpy as np
import pytest
from restarts import assert_same_on_ranks_and_resumed
from test_maxwell_substrates import FILM, GLASS, THICKNESS, layer, on_stack

from exact import airy, mie_sphere
from gradients import simulation, worst
from harness import maxwell, probe, pulse

OCTAVE = np.linspace(0.6, 1.2, 7)


def wave(direction, polarization, **more):
    return {
        "kind": "plane_wave",
        "direction": direction,
        "polarization": polarization,
        "signal": pulse(0.5, 1.3),
    } | more


def cell(across, spacing, source, frequencies=OCTAVE, **tables):
    """A wave goes up the last axis, from -0.6; `across` are the cell's periods."""
    case = maxwell([0] * len(across) + [-0.9], [*across, 0.9], spacing, 400, **tables)
    case["time"]["decay"] = 1e-8
    case["boundary"] = dict.fromkeys("xy"[: len(across)], "periodic")
    case["source"] = {"w": wave("xyz"[len(across)], position=-0.6, **source)}
    orders = {"kind": "diffraction", "frequencies": frequencies}
    return case | {"monitor": {"r": orders | {"position": -0.7}, "t": orders | {"position": 0.7}}}


def film(across, spacing, source, material):
    objects = [layer(0, 0.23, "film", len(across) + 1)]
    return cell(across, spacing, source, material={"film": material}, object=objects)


def zeroth(result, monitor, name="amplitude"):
    values = result.read_complex(monitor, name)
    return values[:, values.shape[1] // 2]


def film_errors(result, epsilon, angle, polarization):
    r, t = airy(OCTAVE, epsilon, 0.23, OCTAVE * np.sin(np.radians(angle)), polarization == "p")
    onward = 2j * np.pi * OCTAVE * np.cos(np.radians(angle))
    found = np.array([zeroth(result, "r") / np.exp(1.3 * onward), zeroth(result, "t") / np.exp(1.07 * onward)])
    powers = np.array([result.read(name, "efficiency").sum(axis=1) for name in "rt"])
    return np.abs(found - [r, t]).max(), np.abs(powers - np.abs([r, t]) ** 2).max()


@pytest.mark.parametrize("polarization", ["s", "p"])
def test_a_film_has_its_transfer_matrix_at_every_angle_and_frequency(undula, polarization):
    for angle in (0, 20, 40, 60):
        result = undula.run(film([], 0.005, {"angle": angle, "polarization": polarization}, {"index": 2}))
        errors = film_errors(result, 4, angle, polarization)
        print(f"figure: a film at {angle}, {polarization}: amplitudes {errors[0]:.1e}, powers {errors[1]:.1e}")
        assert max(errors) < 5e-3
        assert ("slanted" in "".join(result.kernels)) == (angle > 0)
        assert "warning" not in result.err


@pytest.mark.parametrize(
    ("across", "azimuth", "polarization"), [([0.03], 0, "p"), ([0.03], 70, "s"), ([0.02, 0.03], 215, "p")]
)
def test_a_lossy_metal_film_has_it_on_any_mesh_and_azimuth(anywhere, across, azimuth, polarization):
    metal = {"permittivity": 2, "conductivity": 3, "drude": [{"frequency": 1.5, "damping": 0.1}]}
    result = anywhere.run(film(across, 0.01, {"angle": 50, "azimuth": azimuth, "polarization": polarization}, metal))
    epsilon = 2 + 3j / (2 * np.pi * OCTAVE) - 1.5**2 / (OCTAVE**2 + 0.1j * OCTAVE)
    assert max(film_errors(result, epsilon, 50, polarization)) < 5e-3
    assert np.abs(zeroth(result, "t", "cross_amplitude")).max() < 1e-4


def grating(dimension, spacing, **source):
    """Its orders start to propagate below and above the frequencies that it is looked at."""
    rod = {"shape": "sphere" if dimension == 3 else "cylinder", "radius": 0.25, "material": "rod"}
    rod["center"] = [0.3] * (dimension - 1) + [0]
    case = cell([0.9, 0.6][: dimension - 1], spacing, source, [0.9, 1], object=[rod])
    case["source"]["w"]["signal"] = pulse(0.85, 1.05)
    return case | {"material": {"rod": {"index": 1.8}}, "time": {"end": 100}}


@pytest.mark.parametrize(
    ("dimension", "spacing", "azimuth", "polarization", "limit"),
    [(2, 0.02, 0, "s", 0.01), (2, 0.02, 0, "p", 0.01), (3, 0.05, 20, "p", 0.04)],
)
def test_a_grating_diffracts_as_it_does_with_bloch_sides(undula, dimension, spacing, azimuth, polarization, limit):
    case = grating(dimension, spacing, angle=35, azimuth=azimuth, polarization=polarization)
    line = {"lower": [0] * (dimension - 1) + [0.5], "upper": [0.9] + [0] * (dimension - 2) + [0.5]}
    case["monitor"]["near"] = {"kind": "frequency_field", "frequencies": [1], "fields": ["Ex", "Ez"]} | line
    fixed = undula.run(case)
    assert sum(fixed.read(name, "efficiency").sum(axis=1) for name in "rt") == pytest.approx(1, abs=3e-3)
    k = np.sin(np.radians(35)) * np.array([np.cos(np.radians(azimuth)), np.sin(np.radians(azimuth))])
    case["boundary"] = {axis: {"kind": "bloch", "k": each} for axis, each in zip(case["boundary"], k, strict=False)}
    del case["source"]["w"]["angle"], case["source"]["w"]["azimuth"]
    bloch = undula.run(case)
    for name in "rt":
        found, expected = (each.read_complex(name, "amplitude")[1] for each in (fixed, bloch))
        carries = bloch.read(name, "efficiency")[1] > 1e-3
        print(f"figure: against Bloch sides: {np.abs(found - expected)[carries].max():.1e}")
        assert carries.sum() >= 2
        assert found[carries] == pytest.approx(expected[carries], abs=limit)
    field, along = ("Ez", 1) if polarization == "s" else ("Ex", np.cos(np.radians(35)))
    assert fixed.read_complex("near", field) == pytest.approx(along * bloch.read_complex("near", field), abs=3 * limit)


def crowded(angle):
    case = grating(3, 0.1, angle=angle, azimuth=30, polarization="left")
    case["material"] |= {"metal": {"drude": [{"frequency": 3, "damping": 0.2}]}, "soil": {"conductivity": "2 + x"}}
    case["material"]["rod"] = {"index": 3.5}
    for n, material in enumerate(["metal", "soil", "pec"]):
        case["object"].append(
            {"shape": "sphere", "radius": 0.17, "center": [0.75, 0.2 * n, 0.25 * n - 0.2], "material": material}
        )
    case["monitor"]["p"] = probe([[0.1, 0.5, 0.3]], fields=["Ez", "Hx"])
    return case


@pytest.mark.parametrize(("angle", "end"), [(25, 200), (65, 90)])
def test_a_crowded_cell_stays_stable(undula, angle, end):
    result = undula.run(crowded(angle) | {"time": {"end": end}})
    assert result.summary["steps"] > 5000
    trace = np.abs(result.read("p", "Ez")).ravel()
    assert trace[-len(trace) // 10 :].max() < 0.7 * trace.max()


def test_a_slanted_run_is_the_same_on_ranks_and_resumed(anywhere):
    assert_same_on_ranks_and_resumed(
        anywhere, crowded(20) | {"time": {"end": 1}}, 16, [("p", "Ez"), ("p", "Hx"), ("t", "efficiency")]
    )


def test_a_slanted_run_has_gradients():
    case = grating(2, 0.05, angle=35, polarization="p")
    case["monitor"]["near"] = {
        "kind": "frequency_field",
        "frequencies": [1],
        "fields": ["Ex"],
        "lower": [0, 0.5],
        "upper": [0.9, 0.5],
    }
    values = {"object.1.radius": 0.243, "material.rod.index": 1.8}
    assert worst(simulation(case | {"time": {"end": 200}}), values, ["t.efficiency", "near.Ex"], reach=1e-4) < 0.02


@pytest.mark.parametrize("angle", [0, 40])
def test_a_right_handed_wave_turns_as_a_screw(undula, angle):
    case = cell([], 0.01, {"polarization": "right", "angle": angle})
    case["monitor"]["p"] = probe([[0]], fields=["Ex", "Ey", "Ez", "Hx", "Hy", "Hz"])
    result = undula.run(case)
    electric, magnetic = (np.hstack([result.read("p", kind + axis) for axis in "xyz"]) for kind in "EH")
    along = [np.cos(np.radians(angle)), np.sin(np.radians(angle)), 0]
    assert magnetic == pytest.approx(np.cross(along, electric), abs=3e-3)
    turning = np.cross(electric[:-1], electric[1:]).sum(axis=0)
    assert turning / np.linalg.norm(turning) == pytest.approx(along, abs=1e-3)
    assert np.abs(zeroth(result, "t")) == pytest.approx(1, abs=1e-3)
    assert np.abs([zeroth(result, "t", "cross_amplitude"), zeroth(result, "r")]).max() < 1e-3


def box(reach, dimension=3):
    return {"lower": [-reach] * dimension, "upper": [reach] * dimension}


@pytest.mark.parametrize(
    ("direction", "polarization"),
    [("z", "left"), ([1, 1, 0], "z"), ([1, 1, 1], "p"), ([-0.3, 0.8, -0.5], "right"), ([0.9, -0.1, 0.4], [0, 1, 1])],
)
def test_a_sphere_has_mies_cross_section_from_any_direction(anywhere, direction, polarization):
    case = maxwell([-0.45] * 3, [0.45] * 3, 0.025, 40, material={"glass": {"index": 1.6}})
    case["time"]["decay"] = 1e-6
    case["object"] = [{"shape": "sphere", "center": [0, 0, 0], "radius": 0.28, "material": "glass"}]
    case["source"] = {"w": wave(direction, polarization, **box(0.35))}
    result = anywhere.run(case | {"monitor": {"out": {"kind": "flux", "frequencies": OCTAVE} | box(0.4)}})
    exact = [np.pi * 0.28**2 * mie_sphere(each, 1.6, 0.28) for each in OCTAVE]
    error = np.abs(result.read("out", "cross_section") / exact - 1).max()
    print(f"figure: a sphere from {direction}: {error:.2%}")
    assert error < 0.02


@pytest.mark.parametrize(
    ("direction", "angle", "polarization"), [("-y", 55, "s"), ("-y", -30, "p"), ("+y", 25, "p"), ("+y", 50, "s")]
)
def test_a_boxed_wave_on_a_stack_has_its_reflections_and_does_not_leak(anywhere, direction, angle, polarization):
    case = on_stack(2, 0.5, 0.0125, 60, source={"w": wave(direction, polarization, angle=angle, **box(0.3, 2))})
    fields = {"kind": "frequency_field", "frequencies": OCTAVE, "fields": ["Ez" if polarization == "s" else "Ex"]}
    case["monitor"] = {"in": fields | {"lower": [0, 0.2], "upper": [0, 0.2]}, "out": fields | {"lower": [0.35, -0.5]}}
    result = anywhere.run(case)
    assert np.abs(result.read_complex("out", fields["fields"][0])).max() < 2e-3
    sine = np.sin(np.radians(angle)) * (GLASS if direction == "+y" else 1)
    r, t = airy(OCTAVE, FILM**2, THICKNESS, OCTAVE * sine, polarization == "p", GLASS**2)
    rise = np.exp(2j * np.pi * OCTAVE * np.sqrt(1 - sine**2 + 0j) * 0.2)
    ratio = np.sqrt(GLASS**2 - sine**2) / np.sqrt(1 - sine**2 + 0j)
    upward = t * (ratio if polarization == "s" else GLASS**2 / ratio) * rise
    expected = np.abs(upward if direction == "+y" else 1 + r * rise**2)
    expected *= 1 if polarization == "s" else np.cos(np.radians(angle))
    assert np.abs(result.read_complex("in", fields["fields"][0])).ravel() == pytest.approx(expected, abs=0.01)


def test_an_oblique_wave_does_not_leak_on_a_graded_mesh_over_metal(undula):
    case = on_stack(3, 0.5, 0.05, 40, source={"w": wave([0.5, -0.6, -0.6], "left", **box(0.3))})
    case["mesh"] = box(0.5) | {"cells_per_wavelength": 12}
    case["material"]["glass"] = {"drude": [{"frequency": 3, "damping": 0.2}]}
    case["object"].append({"shape": "box", "material": "twin", "lower": [-0.1, -0.1, 0.1], "upper": [0.1, 0.1, 0.2]})
    case["material"]["twin"] = {"index": 1}
    flux = {"kind": "flux", "frequencies": OCTAVE} | box(0.42)
    assert np.abs(undula.run(case | {"monitor": {"out": flux}}).read("out", "flux")).max() < 1e-5


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["boundary.x=pml"], "needs periodic sides there"),
        (["boundary.x={kind='bloch',k=0.1}"], "plain periodic sides"),
        (["background=rod", "object.1.material=vacuum"], "use Bloch sides"),
        (["symmetry.x=pec"], "the plane wave breaks it"),
        (["initial.Ez=1"], "at a fixed angle"),
        (["source.w.direction=[1,1]"], "need a direction that is an axis"),
        (["material.rod.chi3=1"], "wave at an angle"),
    ],
)
def test_what_a_fixed_angle_cannot_serve_is_refused(undula, words, message):
    case = grating(2, 0.05, angle=50, polarization="s") | {"monitor": {}}
    assert message in undula.refuse(case, *words)


def test_an_automatic_mesh_is_uniform_along_bloch_sides(undula):
    case = film([0.05], 1, {"polarization": "z", "signal": pulse(0.85, 0.95)}, {"permittivity": 4})
    case["mesh"] = {"lower": [0, -0.9], "upper": [0.05, 0.9], "cells_per_wavelength": 40}
    case["boundary"]["x"] = {"kind": "bloch", "k": 0.5}
    result = undula.run(case, "monitor.r.frequencies=0.9", "monitor.t.frequencies=0.9")
    assert result.read("r", "efficiency").sum() == pytest.approx(abs(airy(0.9, 4, 0.23, 0.5, False)[0]) ** 2, abs=5e-3)
