"""Conductors thinner than a cell, their skins, and the automatic mesh round conductors' edges."""

import numpy as np
import pytest
from scipy import special

from exact import airy, strip_line_index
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


def surface_resistance(frequency, conductivity=5.8e7):
    return np.sqrt(np.pi * frequency * IMPEDANCE / LIGHT_SPEED / conductivity)


@pytest.mark.parametrize(
    ("conductivity", "thickness", "tolerance"),
    [
        (5.8e7, 5e-3, 0.01),
        (5.8e7, 35e-6, 0.01),
        (5.8e7, 0, 0.01),
        (5.8e7, 2e-6, 0.1),
        (2e5, 1e-7, 0.01),
        (2e3, 0.01, 0.06),
    ],
)
def test_a_plate_of_any_thickness_absorbs_as_airy_s_formula_says(anywhere, conductivity, thickness, tolerance):
    """No cell is within its skin. One of no thickness stands for a foil that is thicker than that."""
    frequencies = np.array([2e9, 4e9, 6e9])
    wave = {"kind": "plane_wave", "position": -0.02, "direction": "+x", "polarization": "y", "signal": pulse(2e9, 6e9)}
    case = maxwell([-0.03, 0], [0.03, 0.002], 0.001, 5e-9, units="si", boundary={"y": "periodic"}, source={"s": wave})
    case["material"] = {"m": {"conductivity": conductivity}}
    case["object"] = [box([0.0002, -1], [0.0002 + thickness, 1], "m")]
    case["monitor"] = {"a": {"kind": "flux", "lower": [-0.01, 0], "upper": [0.02, 0.002], "frequencies": frequencies}}
    result = anywhere.run(case, "run.precision=double")
    epsilon = 1 + 1j * conductivity * IMPEDANCE * LIGHT_SPEED / (2 * np.pi * frequencies)
    exact = 1 - (np.abs(airy(frequencies / LIGHT_SPEED, epsilon, thickness or 1)) ** 2).sum(axis=0)
    assert -result.read("a", "flux") == pytest.approx(exact, rel=tolerance)
    assert not result.summary["warnings"]


@pytest.mark.parametrize("start", [0, 0.2, 0.45, 0.7])
@pytest.mark.parametrize("axes", [1, 2])
def test_a_wall_absorbs_as_airy_s_formula_says_where_a_cell_is_about_a_skin_depth(undula, axes, start):
    """Cells are from 0.7 to 3 skin depths."""
    frequencies, conductivity = np.geomspace(3e8, 6e9, 6), 400
    wave = {"kind": "plane_wave", "position": -0.02, "direction": "+x", "polarization": "y", "signal": pulse(3e8, 6e9)}
    flux = {"kind": "flux", "lower": [-0.01, 0][:axes], "upper": [-0.01, 0.001][:axes], "frequencies": frequencies}
    case = maxwell([-0.03, 0][:axes], [0.02, 0.001][:axes], 0.001, 2e-8, units="si", source={"s": wave})
    case |= {"material": {"m": {"conductivity": conductivity}}, "monitor": {"a": flux}}
    case |= {"object": [box([start / 1000, -1, -1], [1, 1, 1], "m")], "boundary": {"y": "periodic"} if axes > 1 else {}}
    epsilon = 1 + 1j * conductivity * IMPEDANCE * LIGHT_SPEED / (2 * np.pi * frequencies)
    exact = 1 - np.abs(airy(frequencies / LIGHT_SPEED, epsilon, 1)[0]) ** 2
    found = undula.run(case, "run.precision=double").read("a", "flux")
    print(f"figure: wall {start} cells past a node, {axes}D: absorption off by {np.round(found / exact - 1, 3)}")
    assert found == pytest.approx(exact, rel=0.06)


def shielded(objects, half_width, bottom, top, frequencies, **tables):
    """The mode of a line in air along x, in a perfect shield."""
    lower, upper = [0, -half_width, bottom], [0, half_width, top]
    window = {"kind": "modes", "lower": lower, "upper": upper, "frequencies": frequencies}
    sides = {"all": "pec", "x": "periodic"}
    return board(lower, [2e-4, half_width, top], objects, 1, boundary=sides, monitor={"m": window}, **tables)


def index_of(result):
    return (result.read("m", "effective_index") + 1j * result.read("m", "extinction")).ravel()


@pytest.mark.parametrize(
    ("width", "thickness", "height", "spacing", "frequencies", "tolerance"),
    [
        (3e-3, 35e-6, 1.6e-3, None, [3e7, 3e9], 0.05),
        (3e-3, 0, 1.6e-3, None, [3e9], 0.03),
        (2e-3, 1e-3, 1e-3, None, [1e7, 3e9], 0.03),
        (1e-4, 5e-6, 1e-4, None, [5e8, 2e9], 0.08),
        (3.35e-3, 35e-6, 1.6e-3, 2e-4, [3e8, 3e9], 0.03),
        (3.2e-3, 1.2e-3, 1.47e-3, 2e-4, [3e9], 0.05),
        (1e-4, 35e-6, 1.6e-3, 2e-4, [3e9], 0.1),
    ],
    ids=["foil", "sheet", "bar", "film of a few skin depths", "foil between nodes", "bar between nodes", "thin wire"],
)
def test_a_copper_strip_has_the_loss_and_the_speed_of_its_eddy_currents(
    undula, request, width, thickness, height, spacing, frequencies, tolerance
):
    """A third of the loss is at corners that no cell resolves. A sheet stands for the usual foil."""
    half = 6e-3 if width > 1e-3 or spacing else 3 * height
    strip = box([-1, -width / 2, height], [1, width / 2, height + thickness], "copper")
    case = shielded([strip], half, 0, half, frequencies)
    if spacing:
        case["mesh"] = {"lower": case["mesh"]["lower"], "upper": case["mesh"]["upper"], "spacing": spacing}
    result = undula.run(case)
    found = index_of(result)
    exact = strip_line_index(frequencies, width, thickness or 35e-6, height, (2 * half, half))
    print(f"figure: copper {request.node.callspec.id}: loss off by {np.round(found.imag / exact.imag - 1, 3)}")
    assert found.imag == pytest.approx(exact.imag, rel=tolerance)
    assert found.real == pytest.approx(exact.real, rel=0.003)
    assert not result.summary["warnings"]


def test_a_coaxial_line_of_copper_has_its_loss_and_the_speed_of_light_on_the_automatic_mesh(undula):
    inner, outer, frequency = 1.5e-3, 3.5e-3, 3e9
    rods = [
        {"shape": "cylinder", "center": [0, 0, 0], "radius": radius, "axis": "x", "material": material}
        for radius, material in [(outer, "vacuum"), (inner, "copper")]
    ]
    found = index_of(undula.run(shielded(rods, 0.004, -0.004, 0.004, [frequency], background="copper"))).item()
    nepers = surface_resistance(frequency) * (1 / inner + 1 / outer) / (2 * IMPEDANCE * np.log(outer / inner))
    exact = nepers * LIGHT_SPEED / (2 * np.pi * frequency)
    print(f"figure: copper coaxial line: loss off by {found.imag / exact - 1:.3f}")
    assert found.imag == pytest.approx(exact, rel=0.05)
    assert found.real == pytest.approx(1 + exact, rel=1e-4)


def test_a_foil_of_a_few_skin_depths_on_too_few_cells_gets_a_warning_whose_advice_is_enough(undula):
    case = maxwell([0], [1e-4], 2e-6, 0, units="si", material=COPPER, object=[box([5e-5], [5.2e-5], "copper")])
    case = undula.write(case | {"source": {"d": dipole([2e-5], "y", pulse(2e9, 6e9))}})
    assert (
        "its loss may be a fifth off, and its shielding several dB; cells of 2.39e-07 through it"
        in undula.call("check", case).err
    )
    assert "skin depths" not in undula.call("check", case, "mesh.spacing=2.5e-7").err


def test_a_pipe_in_copper_has_its_index_and_its_attenuation_on_the_automatic_mesh(undula):
    width, height, frequencies = 0.02286, 0.01016, np.array([8.2e9, 12.4e9])
    lower, upper = [0, -0.002, -0.002], [0, width + 0.002, height + 0.002]
    case = board(lower, [0.002, *upper[1:]], [box([-1, 0, 0], [1, width, height], "vacuum")], 1, background="copper")
    result = undula.run(
        case | {"monitor": {"m": {"kind": "modes", "lower": lower, "upper": upper, "frequencies": frequencies}}}
    )
    cut_off = (LIGHT_SPEED / (2 * width * frequencies)) ** 2
    index = np.sqrt(1 - cut_off)
    nepers = surface_resistance(frequencies) / (height * IMPEDANCE * index) * (1 + 2 * height / width * cut_off)
    assert result.read("m", "effective_index").ravel() == pytest.approx(index, rel=1e-3)
    assert result.read("m", "extinction").ravel() * 2 * np.pi * frequencies / LIGHT_SPEED == pytest.approx(
        nepers, rel=0.01
    )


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


@pytest.mark.parametrize("thickness", [18e-6, 35e-6])
def test_a_thick_foil_shields_as_airy_s_formula_says_and_leaves_the_step_long(undula, thickness):
    wave = {"kind": "plane_wave", "position": -0.03, "direction": "+x", "polarization": "y", "signal": pulse(1e9, 3e9)}
    case = board([-0.05], [0.05], [box([3e-4], [3e-4 + thickness], "copper")], 1, time={"end": 6e-9})
    behind = {"kind": "flux", "lower": [0.04], "upper": [0.04], "frequencies": [1e9]}
    result = undula.run(case | {"source": {"s": wave}, "monitor": {"t": behind}})
    epsilon = 1 + 1j * 5.8e7 * IMPEDANCE * LIGHT_SPEED / (2 * np.pi * 1e9)
    assert result.read("t", "flux") == pytest.approx(
        abs(airy(1e9 / LIGHT_SPEED, epsilon, thickness)[1]) ** 2, rel=0.05, abs=0
    )
    assert result.summary["steps"] < 500


@pytest.mark.parametrize(("cells", "decibels"), [(20, 0.6), (40, 0.2)])
@pytest.mark.parametrize("thickness", [0.3e-6, 0.7e-6])
def test_a_shield_of_a_few_skin_depths_is_right_across_the_band(undula, thickness, cells, decibels):
    frequencies = np.array([1e11, 2e11, 3e11])
    wave = {"kind": "plane_wave", "position": -5e-4, "direction": "+x", "polarization": "y"}
    case = board([-1e-3], [1e-3], [box([13e-6], [13e-6 + thickness], "copper")], 1, time={"end": 5e-11})
    case["source"] = {"s": wave | {"signal": pulse(1e11, 3e11)}}
    case["monitor"] = {"t": {"kind": "flux", "lower": [7e-4], "upper": [7e-4], "frequencies": frequencies}}
    found = undula.run(case, f"mesh.cells_per_wavelength={cells}").read("t", "flux")
    epsilon = 1 + 1j * 5.8e7 * IMPEDANCE * LIGHT_SPEED / (2 * np.pi * frequencies)
    exact = abs(airy(frequencies / LIGHT_SPEED, epsilon, thickness)[1]) ** 2
    assert np.abs(10 * np.log10(found / exact)).max() < decibels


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
    assert "may shift its resonances and cut-offs by 5%" in undula.call("check", undula.write(coarse)).err


def test_a_mesh_too_coarse_for_a_cavity_s_walls_gets_a_warning_with_the_error(undula):
    case, frequency = slanting_cavity(45)
    result = undula.run(case | {"mesh": {"lower": [-0.06] * 2, "upper": [0.06] * 2, "spacing": 0.003}})
    assert "may shift its resonances and cut-offs by 6%; cells of 0.00103 give 2%" in result.summary["warnings"][0]
    assert 0.02 < 1 - result.results["m"]["frequency"] / frequency < 0.07


def test_a_copper_sheet_is_a_mirror_in_a_run_that_names_no_frequency(undula):
    case = maxwell([-0.03], [0.03], 0.001, 1e-9, units="si", material=COPPER, object=[box([0], [0], "copper")])
    case["source"] = {"d": dipole([-0.01], "y", "exp(-((t - 3e-10) / 6e-11)^2)")}
    result = undula.run(case | {"monitor": {"p": probe([[-0.005], [0.005]], fields=["Ey"])}})
    before, behind = np.abs(result.read("p", "Ey")).max(axis=0)
    assert (before > 1, behind) == (True, 0)
    assert not result.summary["warnings"]


def test_a_skin_has_the_same_bits_on_any_ranks_in_passes_and_after_a_restart(anywhere):
    rod = {"shape": "cylinder", "center": [0.001, 0, 0], "radius": 0.004, "axis": [1, 2, 9], "material": "poor"}
    case = maxwell([-0.012] * 3, [0.012] * 3, 0.001, 6e-10, units="si", material={"poor": {"conductivity": 1e4}})
    foil = box([-0.009, -0.008, 0.008], [0.005, 0.0063, 0.0082], "poor", rotation=20)
    bar = box([-0.0102, -0.01, -0.0091], [-0.0041, 0.002, -0.003], "poor")
    case |= {"object": [rod, foil, bar], "source": {"d": dipole([0.007, 0, 0], [1, 2, 3], pulse(5e9, 2e10))}}
    case |= {"boundary": {"all": "pec"}, "monitor": {"f": snapshot(fields=["Hy"], every=3e-10)}}
    case["time"]["step"] = 1.5e-12
    plain = anywhere.run(case, "run.pass_depth=1").read("f", "Hy")[-1]
    first = anywhere.run(case, "time.end=3e-10", "run.checkpoint_every=1h")
    words = [anywhere.write(case), *anywhere.settings, "--resume", "--output", first.folder]
    assert np.abs(plain).max() > 0
    assert np.array_equal(anywhere.call(*words, ranks=2, folder=first.folder).read("f", "Hy")[-1], plain)


def test_a_copper_line_takes_its_mode_from_a_source_at_low_frequencies(undula):
    """The window's edges must return the strip's current, as they do a perfect conductor's."""

    def port(x, way):
        return {"kind": "mode", "lower": [x, -0.006, 0], "upper": [x, 0.006, 0.006], "direction": way}

    strip = box([-1, -0.002, 0.002], [1, 0.002, 0.003], "copper")
    case = maxwell([0, -0.006, 0], [0.012, 0.006, 0.006], 0.001, 4e-9, units="si", material=COPPER, object=[strip])
    case |= {"boundary": {"z_lower": "pec"}, "port": {"a": port(0.003, "+x"), "b": port(0.009, "-x")}}
    case["monitor"] = {"s": {"kind": "s_parameters", "frequencies": [2e8, 3e9], "drive": "a"}}
    copper, perfect = (
        undula.run(case, "symmetry.y=pmc", f"object.1.material={name}").read("s", "power") for name in ("copper", "pec")
    )
    assert copper == pytest.approx(perfect, abs=0.003)
    assert copper[:, 1].min() > 0.95
