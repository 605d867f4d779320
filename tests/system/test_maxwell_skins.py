"""The loss of conductors whose skin is thinner than a cell, and what passes their foils."""

import numpy as np
import pytest
from test_maxwell_conductors import COPPER, IMPEDANCE, LIGHT_SPEED, board, box

from exact import airy, strip_line_index
from harness import dipole, maxwell, probe, pulse, snapshot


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


@pytest.mark.parametrize(
    ("thickness", "lowest", "highest"),
    [(18e-6, 1e7, 1e9), (35e-6, 1e9, 3e9), (0.45e-6, 5e11, 1e12), (0.9e-6, 5e11, 1e12), (1e-6, 5e11, 1e12)],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_thick_shield_is_right_across_the_band(undula, thickness, lowest, highest, sign):
    frequencies, size = np.geomspace(lowest, highest, 9), LIGHT_SPEED / highest
    wave = {"kind": "plane_wave", "position": -sign * size / 2, "direction": "+x" if sign > 0 else "-x"}
    foil = box([size / 99], [size / 99 + thickness], "copper")
    case = board([-size], [size], [foil], 1, time={"end": 20 / lowest})
    case["source"] = {"s": wave | {"polarization": "y", "signal": pulse(lowest, highest)}}
    behind = [sign * 0.7 * size]
    case["monitor"] = {"t": {"kind": "flux", "lower": behind, "upper": behind, "frequencies": frequencies}}
    epsilon = 1 + 1j * 5.8e7 * IMPEDANCE * LIGHT_SPEED / (2 * np.pi * frequencies)
    exact = abs(airy(frequencies / LIGHT_SPEED, epsilon, thickness)[1]) ** 2
    off = np.abs(10 * np.log10(sign * undula.run(case).read("t", "flux") / exact)).max()
    print(f"figure: a shield of {thickness:g} m, to {10 * np.log10(exact[-1]):.0f} dB: within {off:.2f} dB")
    assert off < 0.15


TIN, POLYESTER = {"conductivity": 9e6}, {"permittivity": 3}


@pytest.mark.parametrize(
    ("layers", "highest"),
    [
        ([("copper", 4e-6), ("copper", 4e-6)], 6e9),
        ([("tin", 1e-6), ("copper", 18e-6), ("tin", 1e-6)], 1e9),
        ([("copper", 7e-6), ("polyester", 25e-6), ("copper", 7e-6)], 6e9),
        ([("copper", 5e-8), ("polyester", 12e-6), ("copper", 5e-8)], 6e9),
        ([("copper", 5e-6), ("polyester", 1.6e-3), ("copper", 5e-6)], 6e9),
        ([("copper", 0.5e-6)], 2e12),
    ],
)
def test_a_laminate_shields_as_its_transfer_matrix_says_in_a_run_that_stops_by_itself(undula, layers, highest):
    frequencies, size = np.linspace(highest / 3, highest, 5), LIGHT_SPEED / highest
    faces = np.cumsum([size / 99] + [thickness for _, thickness in layers])
    objects = [box([faces[n]], [faces[n + 1]], name) for n, (name, _) in enumerate(layers)]
    case = board([-size], [size], objects, 1, time={"end": 3000 / highest, "decay": 1e-8})
    materials = case["material"] = COPPER | {"tin": TIN, "polyester": POLYESTER}
    wave = {"kind": "plane_wave", "position": -size / 2, "direction": "+x", "polarization": "y"}
    case["source"] = {"s": wave | {"signal": pulse(highest / 3, highest)}}
    case["monitor"] = {"t": {"kind": "flux", "lower": [0.7 * size], "upper": [0.7 * size], "frequencies": frequencies}}
    electric, magnetic = 1, 1
    for name, thickness in layers:
        k = 2 * np.pi * frequencies / LIGHT_SPEED
        own = materials[name]
        index = np.sqrt(own.get("permittivity", 1) + 1j * own.get("conductivity", 0) * IMPEDANCE / k)
        cosine, sine = np.cos(index * k * thickness), -1j * np.sin(index * k * thickness)
        electric, magnetic = electric * cosine + magnetic * sine / index, magnetic * cosine + electric * sine * index
    off = np.abs(10 * np.log10(undula.run(case).read("t", "flux") * np.abs((electric + magnetic) / 2) ** 2)).max()
    print(f"figure: a laminate: within {off:.2f} dB")
    assert off < 0.6


def test_a_beam_passes_a_foil_as_a_plane_wave_does(undula):
    frequencies = np.array([2e9, 4e9, 6e9])
    case = maxwell([-0.1, -0.6], [0.1, 0.6], 0.0025, 8e-9, units="si", material=COPPER)
    beam = {"kind": "gaussian_beam", "position": -0.05, "direction": "+x", "polarization": "z", "waist": 0.2}
    case["source"] = {"s": beam | {"focus": [0, 0], "signal": pulse(2e9, 6e9)}}
    case["monitor"] = {"t": {"kind": "flux", "lower": [0.05, -0.6], "upper": [0.05, 0.6], "frequencies": frequencies}}
    found = undula.run(case | {"object": [box([0, -1], [12e-6, 1], "copper")]}).read("t", "flux")
    epsilon = 1 + 1j * 5.8e7 * IMPEDANCE * LIGHT_SPEED / (2 * np.pi * frequencies)
    assert np.abs(10 * np.log10(found / abs(airy(frequencies / LIGHT_SPEED, epsilon, 12e-6)[1]) ** 2)).max() < 0.3


def test_a_slot_in_a_shield_passes_what_one_in_a_perfect_conductor_does(undula):
    def passed(material):
        objects = [box([0, -1], [35e-6, 1], material), box([-1e-3, -0.02], [1e-3, 0.02], "vacuum")]
        case = maxwell([-0.05] * 2, [0.05] * 2, 0.002, 6e-9, units="si", material=COPPER, object=objects)
        behind = {"kind": "flux", "lower": [0.03, -0.05], "upper": [0.03, 0.05], "frequencies": [2e9, 3e9]}
        case |= {"source": {"s": dipole([-0.03, 0], "y", pulse(1e9, 3e9))}, "monitor": {"t": behind}}
        return undula.run(case).read("t", "flux")

    assert passed("copper") == pytest.approx(passed("pec"), rel=0.02)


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
