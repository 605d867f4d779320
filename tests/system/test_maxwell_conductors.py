"""Conductors thinner than a cell, and the automatic mesh round conductors' edges."""

import numpy as np
import pytest
from scipy import special

from harness import dipole, maxwell, probe, pulse, snapshot

COPPER = {"copper": {"conductivity": 5.8e7}}
LIGHT_SPEED, IMPEDANCE = 299792458, 376.730313


def box(lower, upper, material="pec", **more):
    return {"shape": "box", "lower": lower, "upper": upper, "material": material} | more


@pytest.mark.parametrize("material", ["pec", "copper"])
@pytest.mark.parametrize(("lower", "upper", "node"), [(2.2, 2.4, 2), (2.7, 2.7, 3), (2.3, 2.9, 2), (2.5, 2.5, 2)])
def test_a_plate_between_nodes_is_a_mirror_on_the_nearest(undula, material, lower, upper, node):
    wave = {"kind": "plane_wave", "position": -0.02, "direction": "+x", "polarization": "z", "signal": pulse(2e9, 6e9)}
    spectrum = {"kind": "diffraction", "frequencies": [4e9]}
    case = maxwell([-0.03], [0.03], 0.001, 5e-9, units="si", material=COPPER, source={"s": wave})
    case["object"] = [box([lower / 1000], [upper / 1000], material)]
    case["monitor"] = {"r": spectrum | {"position": -0.025}, "t": spectrum | {"position": 0.02}}
    result = undula.run(case)
    phase = 2 * (2 * np.pi * 4e9 / 299792458) * (0.0225 + node / 1000)
    assert result.read_complex("r", "amplitude").ravel() == pytest.approx([-np.exp(1j * phase)], abs=0.01)
    assert result.read("t", "efficiency").max() < 1e-8


def test_a_sheet_of_dielectric_with_no_thickness_gets_a_warning(undula):
    case = maxwell([0], [1], 0.1, 0, material={"glass": {"index": 2}}, object=[box([0.5], [0.5], "glass")])
    assert "it has no thickness" in undula.run(case).summary["warnings"][0]


def ball(radius, material):
    return {"shape": "sphere", "center": [0.013, -0.021, 0.008], "radius": radius, "material": material}


SHIELDS = {
    "slanting sheet": [box([0.33, -9, -9], [0.33, 9, 9], rotation=[0, 17, 11])],
    "round shell": [ball(0.33, "pec"), ball(0.325, "vacuum")],
    "hollow box": [box([-0.33] * 3, [0.33] * 3), box([-0.32] * 3, [0.32] * 3, "vacuum")],
    "tube": [{"shape": "ring", "center": [0.01, 0, 0], "radius": 0.33, "inner_radius": 0.32, "material": "pec"}],
    "polygon": [{"shape": "polygon", "vertices": [[0.2, -1], [0.21, -1], [0.41, 1], [0.4, 1]], "material": "pec"}],
}


@pytest.mark.parametrize("name", SHIELDS)
def test_a_thin_wall_of_any_shape_lets_nothing_through(undula, name):
    case = maxwell([-0.7] * 3, [0.7] * 3, 0.05, 5, boundary={"all": "pec"}, object=SHIELDS[name])
    case["source"] = {"d": dipole([0.02, 0.03, 0.01], [1, 2, 3], pulse(1, 2))}
    case["monitor"] = {"p": probe([[0.1, 0.1, 0.1], [0.62, 0.03, 0.11]], fields=["Ez"])}
    inside, outside = np.abs(undula.run(case).read("p", "Ez")).max(axis=0)
    assert inside > 0.1
    assert outside == 0


def shorted_line(conductors, end=0.02):
    """Two plates, with a port that rises from the lower one."""
    port = {"kind": "lumped", "lower": [0.002, 0.002, 0], "upper": [0.002, 0.002, end], "direction": "+z"}
    case = maxwell([0, 0, 0], [0.02, 0.02, 0.02], 0.002, 1e-8, units="si", material=COPPER, object=conductors)
    monitor = {"kind": "s_parameters", "frequencies": [1e8, 1e9]}
    return case | {"boundary": {"all": "pmc", "z": "pec"}, "port": {"p": port}, "monitor": {"s": monitor}}


WIRE = {"shape": "cylinder", "center": [0.0131, 0.0107, 0.01], "radius": 1e-4}


@pytest.mark.parametrize(
    "wire",
    [
        box([0.0127, 0.0113, 0], [0.0127, 0.0113, 0.02]),
        box([0.0127, 0.0113, -1], [0.0127, 0.0113, 1], rotation=[13, 21, 0]),
        WIRE | {"material": "pec", "axis": [0.3, -0.4, 1]},
        WIRE | {"material": "copper", "axis": [0.3, -0.4, 1]},
    ],
)
def test_a_wire_between_nodes_still_carries_a_current(undula, wire):
    """Two wires 20 mm long and 14 mm apart, of the mesh's radius of 0.2 cells, make a loop of 28 nH or 18 ohms, to
    which the walls and the steps add. Without the wire the plates are a capacitor of −9,000 ohms."""
    assert 18 < undula.run(shorted_line([wire])).read("s", "reactance")[0] < 36


def test_a_lumped_port_must_reach_a_conductor_at_each_end(undula):
    assert "its upper end, at x = 0.002, y = 0.002, z = 0.01, touches no" in undula.refuse(shorted_line([], 0.01))
    lossy = shorted_line([box([0, 0, 0], [1, 1, 0.012], "board")], 0.01)
    assert "touches no conductor" in undula.refuse(lossy, "material.board={permittivity=4, conductivity=1e-3}")
    for material in ("pec", "copper"):
        undula.call("check", undula.write(shorted_line([box([0, 0, 0.0103], [1, 1, 0.0104], material)], 0.01)))


def test_the_rim_of_a_copper_foil_on_graded_nodes_touches_its_port(undula):
    case = shorted_line([box([0.002, 0, 0.01], [1, 1, 0.0105], "copper")], 0.01)
    undula.call("check", undula.write(case), "mesh.nodes.z=[0,0.005,0.009,0.01,0.0105,0.012,0.02]")


def board(lower, upper, objects, permittivity, **tables):
    return {
        "solver": "maxwell",
        "units": "si",
        "mesh": {"lower": lower, "upper": upper, "cells_per_wavelength": 20},
        "time": {"end": 0},
        "material": {"board": {"permittivity": permittivity}} | COPPER,
        "object": objects,
    } | tables


def hammerstad_jensen(u, permittivity):
    """The static impedance of a microstrip that is `u` times as wide as it is high."""
    in_air = 59.9585 * np.log((6 + (2 * np.pi - 6) * np.exp(-((30.666 / u) ** 0.7528))) / u + np.sqrt(1 + 4 / u**2))
    a = 1 + np.log((u**4 + (u / 52) ** 2) / (u**4 + 0.432)) / 49 + np.log(1 + (u / 18.1) ** 3) / 18.7
    b = 0.564 * ((permittivity - 0.9) / (permittivity + 3)) ** 0.053
    return in_air / np.sqrt((permittivity + 1) / 2 + (permittivity - 1) / 2 * (1 + 10 / u) ** (-a * b))


def test_a_microstrip_has_its_impedance_on_the_automatic_mesh(anywhere, full):
    for width, height, permittivity in [(0.0047, 0.0015, 2.2), (0.00306, 0.0016, 4.4), (0.0006, 0.000635, 9.8)][
        : 3 if full else 1
    ]:
        ends = {
            name: {"kind": "lumped", "lower": [x, -width / 2, 0], "upper": [x, width / 2, height], "direction": "+z"}
            for name, x in [("a", -0.02), ("b", 0.02)]
        }
        case = board(
            [-0.025, -8 * height, 0],
            [0.025, 8 * height, 7 * height],
            [box([-1, -1, 0], [1, 1, height], "board"), box([-0.02, -width / 2, height], [0.02, width / 2, height])],
            permittivity,
            time={"end": 1e-8, "decay": 1e-6},
            symmetry={"y": "pmc"},
            boundary={"all": {"cells": 6}, "z_lower": "pec"},
            port=ends,
            monitor={"s": {"kind": "s_parameters", "drive": "a", "frequencies": [3e8, 6e8, 3e9]}},
        )
        back, through = anywhere.run(case).read_complex("s", "s")[1]
        found = 50 * np.sqrt(((1 + back) ** 2 - through**2) / ((1 - back) ** 2 - through**2)).real
        exact = hammerstad_jensen(width / height, permittivity)
        print(f"figure: microstrip on ε = {permittivity}, {anywhere.device}: {found:.2f} ohms for {exact:.2f}")
        assert found == pytest.approx(exact, rel=0.015)


def test_a_patch_resonates_on_the_automatic_mesh_where_it_does_on_one_twice_as_fine(anywhere, full):
    if not full or anywhere.device == "cpu":
        pytest.skip("this takes a quarter of an hour on a CPU; pass --full, with a GPU")
    height, frequencies = 0.001524, np.linspace(1.5e9, 3e9, 1501)
    ground = [-0.03, -0.03, 0]
    objects = [box(ground, [0.03, 0.03, height], "board"), box(ground, [0.03, 0.03, 0])]
    case = board(
        [-0.06, -0.06, -0.025],
        [0.06, 0.06, 0.035],
        [*objects, box([-0.016, -0.02, height], [0.016, 0.02, height])],
        3.38,
        time={"end": 4e-8, "decay": 1e-5},
        symmetry={"y": "pmc"},
        boundary={"all": {"cells": 6}},
        port={"p": {"kind": "lumped", "lower": [-0.006, 0, 0], "upper": [-0.006, 0, height], "direction": "+z"}},
        monitor={"s": {"kind": "s_parameters", "frequencies": frequencies}},
    )
    coarse, fine = (
        frequencies[anywhere.run(case, f"mesh.cells_per_wavelength={cells}").read("s", "power").argmin()]
        for cells in (20, 40)
    )
    print(f"figure: patch at 20 and 40 cells a wavelength, {anywhere.device}: best match at {coarse} and {fine} Hz")
    # The error is of first order at worst. The cavity model gives 2.438 GHz.
    assert coarse == pytest.approx(2 * fine - coarse, rel=0.01)
    assert coarse == pytest.approx(2.438e9, rel=0.01)


def test_a_strip_on_a_substrate_resonates_on_the_automatic_mesh_where_it_does_on_a_finer_one(undula):
    """A patch in 2D. With nodes on its rims it is 0.9% low."""
    objects = [box([-0.03, 0], [0.03, 0.0015], "board"), box([-0.016, 0.0015], [0.016, 0.0015])]
    band = [2e9, 3e9]
    case = board([-0.04, 0], [0.04, 0.03], objects, 3.38, time={"end": 1.1e-8}, boundary={"y_lower": "pec"})
    case["source"] = {"d": dipole([0.011, 0.0007], "y", pulse(*band))}
    case["monitor"] = {"m": {"kind": "resonances", "position": [-0.013, 0.0007], "fields": ["Ey"], "band": band}}
    coarse, fine = (undula.run(case, f"mesh.cells_per_wavelength={n}").results["m"]["frequency"] for n in (20, 50))
    print(f"figure: strip at 20 and 50 cells a wavelength: {coarse} and {fine} Hz")
    assert coarse == pytest.approx(fine, rel=0.002)


@pytest.mark.parametrize("radius", [0.003, 0.01])
def test_a_round_conductor_scatters_as_the_series_says_on_the_automatic_mesh(undula, radius):
    wave = {"kind": "plane_wave", "direction": "+x", "polarization": "y", "signal": pulse(3e9, 6e9)}
    frequencies = np.linspace(3e9, 6e9, 4)
    rod = {"shape": "sphere", "center": [1e-4, 0], "radius": radius, "material": "pec"}
    case = board([-0.035] * 2, [0.035] * 2, [rod], 1, time={"end": 5e-9})
    case["source"] = {"s": wave | {"lower": [-0.02] * 2, "upper": [0.02] * 2}}
    case["monitor"] = {"f": {"kind": "flux", "lower": [-0.03] * 2, "upper": [0.03] * 2, "frequencies": frequencies}}
    k, n = 2 * np.pi * frequencies / LIGHT_SPEED, np.arange(-9, 10)[:, None]
    exact = 4 / k * (np.abs(special.jvp(n, k * radius) / special.h1vp(n, k * radius)) ** 2).sum(axis=0)
    assert undula.run(case).read("f", "cross_section") == pytest.approx(exact, rel=0.05)


def nodes_of(undula, objects, *words):
    case = board([-0.02, -0.02, -0.01], [0.02, 0.02, 0.01], objects, 2, monitor={"f": snapshot(fields=["Ez", "Ex"])})
    result = undula.run(case, "mesh.wavelength=0.1", *words)
    return [1000 * result.read("f", axis) for axis in "xyz"]


def cell_at(nodes, face, facing=0):
    """The larger of the two cells at a face, which must lie on a node. A sheet's rim, `facing` up or down the axis,
    must lie a quarter to a half of a cell past one."""
    n = np.abs(nodes - face).argmin()
    if facing:
        assert 0.2 < (face - nodes[n]) / (nodes[n + facing] - nodes[n]) < 0.5
    else:
        assert nodes[n] == pytest.approx(face, abs=1e-6)
    return np.diff(nodes[n - 1 : n + 2]).max()


def test_the_automatic_mesh_finds_the_edges_of_polygons_and_of_slots(undula):
    corners = [[-10, -8], [0, -8], [0, -1.5], [12, -1.5], [12, 1.5], [0, 1.5], [0, 8], [-10, 8]]
    feed = {"shape": "polygon", "vertices": np.divide(corners, 1000), "height": 0, "material": "pec"}
    x, y, z = nodes_of(undula, [feed])
    assert max(cell_at(y, -1.5, -1), cell_at(y, 1.5, 1), cell_at(z, 0)) < 3 / 25
    assert 3 / 25 < max(cell_at(y, 8, 1), cell_at(x, 0, 1), cell_at(x, 12, 1)) < 0.75
    slotted = [box([-1, -1, 0], [1, 1, 0]), box([-0.01, 0.001, -0.002], [0.01, 0.004, 0.002], "vacuum")]
    x, y, z = nodes_of(undula, slotted)
    assert max(cell_at(y, 1, 1), cell_at(y, 4, -1), cell_at(z, 0)) < 3 / 25


def test_the_automatic_mesh_has_four_cells_through_a_thin_substrate(undula):
    z = nodes_of(undula, [box([-1, -1, 0], [1, 1, 0]), box([-0.015, -0.015, 0.00025], [0.015, 0.015, 0.00025])])[2]
    assert np.count_nonzero((z > -1e-6) & (z < 0.25 + 1e-6)) == 5


def test_without_refinement_the_automatic_mesh_only_puts_nodes_on_a_conductor_s_faces(undula):
    case = board([-0.02], [0.02], [], 2, monitor={"f": snapshot(fields=["Ez"])})
    assert "refine_conductors" not in (undula.run(maxwell([0], [1], 0.1, 0)).folder / "input.toml").read_text()
    assert "refine_conductors = true" in (undula.run(case, "mesh.wavelength=0.1").folder / "input.toml").read_text()
    strip = [box([-0.01, -0.005, 0], [0.01, 0.005, 0])]
    plain = nodes_of(undula, strip, "mesh.refine_conductors=false")
    for nodes, half in zip(plain, (20, 20, 10), strict=True):
        assert nodes == pytest.approx(np.arange(-half, half + 1, 5))
    assert cell_at(nodes_of(undula, strip)[1], 5, 1) < 1
