"""Far fields and Purcell factors."""

import numpy as np
import pytest

from exact import mie_cylinder, mie_radar_cross_section, mirror_purcell
from harness import ROOT, dipole, maxwell, pulse, relative_error

INPUTS = ROOT / "inputs/maxwell"


def far_field(reach, frequencies, dimension=3, **more):
    corners = {"lower": [-reach] * dimension, "upper": [reach] * dimension}
    return {"kind": "far_field", "frequencies": frequencies} | corners | more


def bearings(result, name):
    return np.meshgrid(*(np.radians(result.read(name, angle)) for angle in ("theta", "phi")), indexing="ij")


def lone_dipole(position, polarization, **more):
    return maxwell(
        [-0.4] * len(position),
        [0.4] * len(position),
        0.05,
        14,
        source={"d": dipole(position, polarization, pulse(0.5, 1.5), **more)},
        monitor={
            "far": far_field(0.3, [0.7, 1], len(position)),
            "rate": {"kind": "purcell", "frequencies": [0.7, 1]},
        },
    )


def test_a_short_dipole_has_a_directivity_of_three_halves_and_its_exact_far_field(anywhere):
    position, current = np.array([0.03, -0.06, 0.1]), np.array([1, 2, 2]) / 3
    result = anywhere.run(lone_dipole(position, current))
    theta, phi = bearings(result, "far")
    outward = np.array([np.sin(theta) * np.cos(phi), np.sin(theta) * np.sin(phi), np.cos(theta)])
    along_phi = np.array([-np.sin(phi), np.cos(phi), 0 * phi])
    along_theta = np.cross(along_phi, outward, axis=0)
    scale = 0.7j / 2 * np.exp(-1.4j * np.pi * np.tensordot(position, outward, 1))
    found = np.array([result.read_complex("far", name)[0] for name in ("Etheta", "Ephi")])
    error = relative_error(
        found, scale * np.array([np.tensordot(current, unit, 1) for unit in (along_theta, along_phi)])
    )
    peak = result.read("far", "peak_directivity")
    print(f"figure: short dipole, {anywhere.device}: directivity {peak}, far field off by {error}")
    assert peak == pytest.approx([1.5, 1.5], rel=0.01)
    assert error < 0.01
    assert result.read("far", "radiated_power") == pytest.approx(result.read("rate", "power"), rel=0.02)
    assert result.read("rate", "purcell_factor") == pytest.approx([1, 1], abs=1e-3)


def test_a_projection_gives_a_dipoles_exact_field_near_and_far(anywhere):
    position, current = np.array([0.03, -0.06, 0.1]), np.array([1, 2, 2]) / 3
    places = {"x": [-0.5, 0, 0.7], "y": [-2, 0.1], "z": [0.45, 1, 30]}
    case = lone_dipole(position, current)
    case["monitor"] = {"there": far_field(0.3, [0.7], kind="projection", **places)}
    result = anywhere.run(case)
    away = np.stack(np.meshgrid(*(places[a] for a in "zyx"), indexing="ij")[::-1], axis=-1) - position
    distance = np.linalg.norm(away, axis=-1, keepdims=True)
    unit, x = away / distance, 1.4 * np.pi * distance
    along = unit * (unit @ current)[..., None]
    exact = 0.35j * np.exp(1j * x) / distance * (current - along + (3 * along - current) * (1 / x**2 - 1j / x))
    found = np.stack([result.read_complex("there", "E" + a)[0] for a in "xyz"], axis=-1)
    print(f"figure: a dipole's projected field: {relative_error(found, exact, axis=-1).max():.2g}")
    assert relative_error(found, exact, axis=-1).max() < 0.015
    assert result.results["there"]["peak_intensity"] == pytest.approx((np.abs(found) ** 2).sum(axis=-1).max())
    assert np.array_equal(anywhere.run(case, ranks=2).read("there", "intensity"), result.read("there", "intensity"))
    assert "two cells beyond it" in anywhere.refuse(case, "monitor.there.z=0.35")


@pytest.mark.parametrize(("polarization", "field"), [("z", "Ez"), ("x", "Ex")])
def test_a_plane_projects_a_beam_on_to_its_focus(undula, polarization, field):
    beam = {"kind": "gaussian_beam", "position": -0.3, "direction": "+y", "focus": [0, 12], "waist": 1.5}
    case = maxwell([-8, -0.5], [8, 0.3], 0.04, 30)
    case["source"] = {"beam": beam | {"polarization": polarization, "signal": pulse(0.8, 1.2)}}
    plane = {"lower": [-8, 0], "upper": [8, 0], "direction": "+y", "x": [0, 0.75, 1.5], "y": 12}
    result = undula.run(case | {"monitor": {"focus": {"kind": "projection", "frequencies": [1]} | plane}})
    assert np.abs(result.read_complex("focus", field)[0, 0]) == pytest.approx(np.exp([0, -0.25, -1]), abs=0.015)


@pytest.mark.parametrize(("polarization", "kind", "peak"), [("z", "electric", 1), ("x", "magnetic", 2)])
def test_a_line_source_in_a_medium_has_its_pattern_and_no_enhancement(anywhere, polarization, kind, peak):
    case = lone_dipole([0.01, 0.02], polarization, type=kind) | {
        "material": {"m": {"permittivity": 2, "permeability": 1.2}}
    }
    result = anywhere.run(case, "background=m", "mesh.spacing=0.02", "time.end=20")
    assert result.read("far", "peak_directivity") == pytest.approx([peak] * 2, rel=0.01)
    assert result.read("far", "radiated_power") == pytest.approx(result.read("rate", "power"), rel=0.01)
    assert result.read("rate", "purcell_factor") == pytest.approx([1, 1], abs=1e-3)


def test_a_sphere_scatters_the_pattern_of_the_mie_series(anywhere, full):
    words = [
        "source.light.direction=+z",
        "source.light.polarization=x",
        "symmetry={x='pec', y='pmc'}",
        "time.decay=1e-6",
    ]
    words += [
        "monitor.far={kind='far_field', lower=[-0.85,-0.85,-0.85], upper=[0.85,0.85,0.85], frequencies=[0.3,0.45,0.6]}"
    ]
    for resolution, tolerance in [(20, 0.03), (40, 0.01)][: 1 + full]:
        result = anywhere.run(INPUTS / "mie_sphere.toml", f"mesh.spacing={1 / resolution}", *words)
        exact = np.array([mie_radar_cross_section(f, 2, 0.5, *bearings(result, "far")) for f in (0.3, 0.45, 0.6)])
        found = result.read("far", "radar_cross_section")
        errors = np.abs(found - exact).max(axis=(1, 2)) / exact.max(axis=(1, 2))
        worst = np.abs(found / exact - 1)[exact > 0.1 * exact.max(axis=(1, 2), keepdims=True)].max()
        print(
            f"figure: Mie pattern at {resolution}, {anywhere.device}: {errors} of the peak; within 10 dB of it, {worst}"
        )
        assert errors.max() < tolerance
        assert result.read("far", "peak_theta") == pytest.approx([0] * 3, abs=0.1)


def test_a_rod_s_scattering_width_is_the_mean_of_its_radar_cross_section(anywhere):
    case = maxwell(
        [-1, -1],
        [1, 1],
        0.025,
        80,
        material={"glass": {"index": 2}},
        object=[{"shape": "cylinder", "center": [0, 0], "radius": 0.5, "material": "glass"}],
        source={"w": {"kind": "plane_wave", "lower": [-0.7] * 2, "upper": [0.7] * 2, "direction": "-y"}},
        monitor={"far": far_field(0.85, [0.3, 0.5], 2)},
    )
    case["source"]["w"] |= {"polarization": "z", "signal": pulse(0.2, 0.6)}
    result = anywhere.run(case)
    exact = mie_cylinder(np.array([0.3, 0.5]), 2, 0.5, "E")
    assert result.read("far", "radar_cross_section").mean(axis=1) == pytest.approx(exact, rel=0.01)
    assert result.read("far", "peak_phi")[0] == pytest.approx(270, abs=0.1)


@pytest.mark.parametrize("is_normal", [False, True])
def test_a_dipole_above_a_mirror_has_the_purcell_factor_and_pattern_of_its_image(anywhere, is_normal):
    words = ["source.atom.polarization=z", "symmetry.x=pmc"] if is_normal else []
    result = anywhere.run(INPUTS / "purcell.toml", *words)
    exact = mirror_purcell(result.read("rate", "frequency"), 0.3, is_normal)
    error = np.abs(result.read("rate", "purcell_factor") / exact - 1).max()
    print(f"figure: dipole {'normal to' if is_normal else 'along'} a mirror, {anywhere.device}: {error}")
    assert error < 0.02
    theta, phi = bearings(result, "pattern")
    path = 0.6 * np.pi * np.cos(theta)
    shape = (
        np.sin(theta) ** 2 * np.cos(path) ** 2
        if is_normal
        else (1 - (np.sin(theta) * np.cos(phi)) ** 2) * np.sin(path) ** 2
    )
    expected = 6 * shape * (theta < np.pi / 2 + 1e-9) / mirror_purcell(1, 0.3, is_normal)
    assert relative_error(result.read("pattern", "directivity")[0], expected) < 0.01


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["boundary.x=periodic"], "use a diffraction monitor"),
        (["boundary.x_lower=pec"], "must reach a wall along x"),
        (["monitor.far.upper=[-0.3,0.3]"], "must be a closed box"),
        (["object=[{shape='box', lower=[-1,-1], upper=[0,-0.2], material='pec'}]"], "an object crosses the box"),
        (["monitor.far.angle_step=0.01", "monitor.far.frequencies={from=0.6,to=1,count=10000}"], "the limit is"),
        (["monitor.rate.source=e"], 'no dipole is named "e"'),
        (["material.m.conductivity=1", "object=[{shape='sphere', center=[0,0], radius=0.1, material='m'}]"], "is in m"),
    ],
)
def test_what_has_no_far_field_or_purcell_factor_is_refused(undula, words, cause):
    assert cause in undula.refuse(lone_dipole([0, 0], "z"), *words)


def test_a_layer_in_a_dipole_s_near_field_takes_only_what_it_radiates(anywhere):
    """The layer begins a sixtieth of a wavelength away. Without cells that grow, the power is ten times off."""
    frequencies, cell = np.array([0.7, 1, 1.4]), 0.002
    flux = {"kind": "flux", "lower": [-4 * cell] * 3, "upper": [4 * cell] * 3, "frequencies": frequencies}
    case = maxwell([-8 * cell] * 3, [8 * cell] * 3, cell, 12, symmetry={"x": "pmc", "y": "pmc", "z": "pec"})
    case |= {"source": {"d": dipole([0, 0, 0], "z", pulse(0.7, 1.4))}, "monitor": {"p": flux}}
    power = anywhere.run(case, "run.precision=double").read("p", "flux")
    assert power == pytest.approx(np.pi * frequencies**2 / 3, rel=0.01)
