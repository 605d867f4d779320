"""The Maxwell solver's reference cases. --full adds the finest resolutions, and -s shows the figures."""

import csv
import itertools

import numpy as np
import pytest

from exact import airy, mie_cylinder, mie_sphere
from harness import ROOT, observed_orders

INPUTS = ROOT / "inputs/maxwell"
TABLES = ROOT / "tests/system/data"


def box_modes(lowest, highest):
    """The indices and frequencies of the cavity's modes."""
    indices = np.array([n for n in itertools.product(range(4), repeat=3) if n.count(0) < 2])
    frequencies = np.linalg.norm(indices / [1, 0.8, 0.6], axis=1) / 2
    kept = [n for n in np.argsort(frequencies) if lowest < frequencies[n] < highest]
    return indices[kept], frequencies[kept]


def reflectance_and_transmittance(result):
    return np.array([-result.read("reflected", "flux"), result.read("transmitted", "flux")])


def test_the_series_give_the_tabulated_values():
    f = np.array([0.2])
    assert mie_cylinder(f, 2, 0.5, "E") == pytest.approx([2.19792421832])
    assert mie_sphere(f, 2, 0.5) == pytest.approx([0.11876178581])
    assert np.abs(airy(0.4, 3.5**2, 0.5)) ** 2 == pytest.approx([0.700263382863, 0.299736617137])


def test_a_metal_box_rings_at_the_frequencies_of_the_yee_scheme(anywhere, full):
    indices, exact = box_modes(0.7, 1.4)
    for resolution, tolerance in [(20, 2.5e-3), (40, 6e-4)][: 1 + full]:
        result = anywhere.run(INPUTS / "cavity.toml", f"mesh.spacing={1 / resolution}", "time.courant=0.5")
        sines = np.sin(np.pi * indices / [1, 0.8, 0.6] / (2 * resolution))
        discrete = np.arcsin(0.5 * np.linalg.norm(sines, axis=1)) / (np.pi * 0.5 / resolution)
        found = result.read("modes", "frequency")
        errors = [np.abs(found / exact - 1)[:6].max(), np.abs(found / discrete - 1).max()]
        print(f"figure: cavity at {resolution}, {anywhere.device}: {errors}")
        assert errors[0] <= tolerance
        assert errors[1] <= 1e-6
        assert result.read("modes", "q").min() > 1e6


def test_a_cavity_on_a_graded_mesh_converges_at_second_order(anywhere):
    zones = (
        "mesh.zone=[{axis='x', lower=-0.1, upper=0.1, spacing=0.04}, {axis='z', lower=0.1, upper=0.3, spacing=0.05}]"
    )
    nodes = "mesh.nodes.y=[-0.4, -0.27, -0.17, -0.1, 0, 0.06, 0.15, 0.26, 0.4]"
    errors = []
    for parts in (1, 2):
        words = [
            "mesh.spacing=0.1",
            zones,
            nodes,
            f"mesh.subdivide={parts}",
            "monitor.modes.band=[0.7,1.1]",
            "time.end=80",
        ]
        found = anywhere.run(INPUTS / "cavity.toml", *words).read("modes", "frequency")
        errors.append(np.abs(found / box_modes(0.7, 1.1)[1] - 1))
    orders = np.log2(errors[0] / errors[1])
    print(f"figure: graded cavity, {anywhere.device}: errors {errors[1]}, orders {orders}")
    assert orders.min() >= 1.8


@pytest.mark.parametrize(("ky", "polarization"), [(0, "z"), (0.2, "z"), (0.2, "y")])
def test_a_slab_follows_the_airy_formula(anywhere, full, ky, polarization):
    for resolution, tolerance in [(80, 2e-2), (160, 5e-3)][: 1 + full]:
        words = [
            f"parameters.resolution={resolution}",
            f"parameters.ky={ky}",
            f"source.light.polarization={polarization}",
        ]
        result = anywhere.run(INPUTS / "slab.toml", *words)
        found = reflectance_and_transmittance(result)
        exact = np.abs(airy(result.read("reflected", "frequency"), 3.5**2, 0.5, ky, polarization == "y")) ** 2
        error, lost = np.abs(found - exact).max(), np.abs(found.sum(axis=0) - 1).max()
        print(f"figure: slab {resolution} {ky} {polarization}, {anywhere.device}: {error:.2e}, R + T off {lost:.0e}")
        assert error <= tolerance
        assert lost <= 5e-4


@pytest.mark.parametrize(("shift", "tolerances"), [(0.5, [4e-3, 1e-3]), (0, [6e-3, 1.5e-3])], ids=["mid", "node"])
def test_a_metal_film_converges_at_second_order_wherever_its_faces_lie(anywhere, shift, tolerances):
    errors = []
    for resolution in (80, 160):
        result = anywhere.run(INPUTS / "film.toml", f"parameters.resolution={resolution}", f"parameters.shift={shift}")
        f = result.read("reflected", "frequency")
        epsilon = 1.5 - 4 / (f**2 + 0.1j * f) + 1.44 / (1.44 - f**2 - 0.15j * f)
        errors.append(np.abs(reflectance_and_transmittance(result) - np.abs(airy(f, epsilon, 0.1)) ** 2).max())
    print(f"figure: film, shift {shift}, {anywhere.device}: {errors}, order {observed_orders([80, 160], errors)}")
    assert np.all(np.array(errors) <= tolerances)
    assert observed_orders([80, 160], errors) >= 1.9


@pytest.mark.parametrize("along", ["E", "H"])
def test_a_rod_scatters_as_the_mie_series(anywhere, full, along):
    resolutions = [20, 40, 80][: 2 + full]
    errors = []
    for resolution in resolutions:
        words = [f"mesh.spacing={1 / resolution}", f"source.light.polarization={'z' if along == 'E' else 'y'}"]
        result = anywhere.run(INPUTS / "mie_cylinder.toml", *words)
        exact = mie_cylinder(result.read("scattered", "frequency"), 2, 0.5, along)
        errors.append(np.abs(result.read("scattered", "cross_section") / exact - 1).max())
    print(f"figure: rod, {along}, {anywhere.device}: {errors}, orders {observed_orders(resolutions, errors)}")
    assert np.all(np.array(errors[1:]) <= [2e-2, 5e-3][: 1 + full])
    assert observed_orders(resolutions, errors).min() >= 1.8


def test_a_sphere_scatters_as_the_mie_series(anywhere):
    result = anywhere.run(INPUTS / "mie_sphere.toml")
    exact = mie_sphere(result.read("scattered", "frequency"), 2, 0.5) * np.pi / 4
    error = np.abs(result.read("scattered", "cross_section") / exact - 1).max()
    print(f"figure: sphere, {anywhere.device}: {error:.2e}")
    assert error <= 2e-2
    assert result.summary["time"] < 200
    assert result.summary["warnings"] == []


def test_a_ring_has_the_exact_frequencies_and_losses(anywhere):
    result = anywhere.run(INPUTS / "ring.toml")
    frequency, q = result.read("modes", "frequency"), result.read("modes", "q")
    exact = np.array([[0.118191693734, 0.147431032867, 0.175779373723], [77.2553974771, 343.916457837, 1634.20558513]])
    errors = np.abs(np.array([frequency[q > 50], q[q > 50]]) / exact - 1).max(axis=1)
    print(f"figure: ring, {anywhere.device}: {errors}")
    assert np.all(errors <= [1e-3, 3e-2])


def test_a_bend_reflects_and_transmits_as_in_meep(anywhere, full):
    expected = np.loadtxt(TABLES / "bend.csv", delimiter=",").T
    for resolution, tolerance in [(20, 3e-3), (40, 1e-3)][: 1 + full]:
        words = [f"mesh.spacing={1 / resolution}", f"boundary.all.cells={2 * resolution}"]
        straight, bent = (anywhere.run(INPUTS / "bend.toml", *words, f"parameters.bent={n}") for n in (0, 1))
        ez, hy = (bent.read_complex("back", name) - straight.read_complex("back", name) for name in ("Ez", "Hy"))
        middle = ez.shape[2] // 2
        density = (ez[:, :, middle] * hy[:, :, middle - 1 : middle + 1].mean(axis=2).conj()).real / 2
        found = np.array([np.trapezoid(density, bent.read("back", "y")), bent.read("up", "flux")])
        error = np.abs(found / straight.read("ahead", "flux") - expected[1:]).max()
        print(f"figure: bend at {resolution}, {anywhere.device}: {error:.2e}")
        assert bent.read("up", "frequency") == pytest.approx(expected[0])
        assert error <= tolerance


@pytest.mark.parametrize(("field", "tolerance"), [("Ez", 2e-3), ("Hz", 7e-3)])
def test_a_crystal_has_the_bands_of_an_eigensolver(anywhere, field, tolerance):
    rows = [row for row in csv.reader((TABLES / "bands.csv").read_text().splitlines()) if row[0] == field]
    errors = []
    for (kx, ky), bands in itertools.groupby(rows, lambda row: row[1:3]):
        kind = "electric" if field == "Ez" else "magnetic"
        words = [
            f"parameters.kx={kx}",
            f"parameters.ky={ky}",
            f"source.kick.type={kind}",
            f"monitor.modes.fields={field}",
        ]
        expected = [float(row[3]) for row in bands]
        found = anywhere.run(INPUTS / "bands.toml", *words).read("modes", "frequency")
        errors += list(np.abs(found[: len(expected)] / expected - 1))
    print(f"figure: bands, {field}, {anywhere.device}: {max(errors):.2e}")
    assert len(errors) == 6
    assert max(errors) <= tolerance


def test_the_layers_echo_less_than_meeps(anywhere):
    free = anywhere.run(INPUTS / "pml.toml", "parameters.size=13").read("traces", "Ez")
    for layer, limit in [
        ("kind='pml', cells=10", -70),
        ("kind='pml', cells=20", -90),
        ("kind='absorber', cells=80", -40),
    ]:
        traces = anywhere.run(INPUTS / "pml.toml", f"boundary.all={{{layer}}}").read("traces", "Ez")
        echo = 20 * np.log10(np.abs(traces - free).max(axis=0) / np.abs(free).max(axis=0))
        print(f"figure: echo, {layer}, {anywhere.device}: {echo} dB")
        assert echo.max() < limit
