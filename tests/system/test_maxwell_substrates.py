"""Far fields and boxed plane waves in a layered background."""

import numpy as np
import pytest

from gradients import simulation, worst
from harness import dipole, maxwell, pulse, relative_error

FILM, GLASS, THICKNESS, HEIGHT = 1.3, 1.6, 0.17, 0.1


def layer(bottom, top, material, dimension=3):
    across = [9] * (dimension - 1)
    return {"shape": "box", "lower": [*np.negative(across), bottom], "upper": [*across, top], "material": material}


def on_stack(dimension, reach, spacing, end, **tables):
    """Air above zero, then a film, then glass."""
    stack = [layer(-9, -THICKNESS, "glass", dimension), layer(-THICKNESS, 0, "film", dimension)]
    materials = {"film": {"index": FILM}, "glass": {"index": GLASS}}
    return maxwell([-reach] * dimension, [reach] * dimension, spacing, end, material=materials, object=stack, **tables)


def far_field(reach, dimension=3, **more):
    return {"kind": "far_field", "lower": [-reach] * dimension, "upper": [reach] * dimension, "frequencies": [1]} | more


def sommerfeld(cosine, along, across, upward):
    """|E| of the s and p waves far from a current above the stack, by stationary phase, over that in vacuum.

    `cosine` is of the angle from the upward axis. `along` is the current's part in the plane of incidence.
    """
    k, is_up = 2 * np.pi, cosine > 0
    sine = np.where(is_up, 1, GLASS) * np.sqrt(1 - cosine**2)
    kz = [np.sqrt(index**2 - sine**2 + 0j) for index in (1, FILM, GLASS)]
    film, rise = np.exp(1j * k * kz[1] * THICKNESS), np.exp(1j * k * kz[0] * HEIGHT)
    waves = []
    for y in (kz, [each / index**2 for each, index in zip(kz, (1, FILM, GLASS), strict=True)]):
        first, second = (y[0] - y[1]) / (y[0] + y[1]), (y[1] - y[2]) / (y[1] + y[2])
        echoes = 1 + first * second * film**2
        waves.append(((first + second * film**2) / echoes * rise**2, (1 + first) * (1 + second) * film / echoes * rise))
    (rs, ts), (rp, tp) = waves
    above = [across * (1 + rs), along * kz[0] * (1 - rp) - upward * sine * (1 + rp)]
    below = kz[2] / kz[0] * np.array([across * ts, (along * kz[0] + upward * sine) * tp / GLASS])
    return np.abs(np.where(is_up, above, below))


def test_a_dipole_over_a_stack_has_sommerfelds_far_field(anywhere):
    current = np.array([1, 2, 2]) / 3
    case = on_stack(3, 0.4, 0.025, 12, source={"d": dipole([0, 0, HEIGHT], current, pulse(0.5, 1.5))})
    case["monitor"] = {"far": far_field(0.3), "box": far_field(0.3) | {"kind": "flux"}}
    result = anywhere.run(case)
    theta, phi = np.meshgrid(*(np.radians(result.read("far", name)) for name in ("theta", "phi")), indexing="ij")
    along, across = (current[0] * np.cos(phi + turn) + current[1] * np.sin(phi + turn) for turn in (0, np.pi / 2))
    seen = np.abs(np.cos(theta)) > 0.01
    exact = sommerfeld(np.cos(theta[seen]), along[seen], across[seen], current[2]) / 2
    found = np.abs([result.read_complex("far", name)[0][seen] for name in ("Ephi", "Etheta")])
    power = result.read("far", "radiated_power")[0] / result.read("box", "flux")[0]
    worst_error = np.abs(found**2 - exact**2).max() / (exact**2).max()
    print(
        f"figure: a dipole over a stack: {relative_error(found, exact):.2g}, at worst {worst_error:.2g}; power {power}"
    )
    assert worst_error < 0.02
    assert power == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("current", [[0, 0, 1], [0.6, 0.8, 0]], ids=["Ez", "Hz"])
@pytest.mark.parametrize("axes", [[0, 1], [1, 0]], ids=["across y", "across x"])
def test_a_line_source_over_a_stack_has_its_far_field(undula, current, axes):
    case = on_stack(2, 0.5, 0.0125, 20)
    for each in case["object"]:
        each |= {corner: np.array(each[corner])[axes] for corner in ("lower", "upper")}
    case["source"] = {"d": dipole(np.array([0, HEIGHT])[axes], np.array(current)[[*axes, 2]], pulse(0.5, 1.5))}
    case["monitor"] = {"far": far_field(0.4, 2), "box": far_field(0.4, 2) | {"kind": "flux"}}
    result = undula.run(case)
    phi = np.radians(result.read("far", "phi"))
    sideways, cosine = np.array([np.cos(phi), np.sin(phi)])[axes]
    seen = np.abs(cosine) > 0.01
    exact = sommerfeld(cosine[seen], np.sign(sideways[seen] + 1e-30) * current[0], current[2], current[1])
    # In two dimensions the glass's own factor of the index cancels with that of the spreading.
    intensity = (exact**2).sum(axis=0) / 8
    found = result.read("far", "directivity")[0, seen] * result.read("far", "radiated_power")[0] / (2 * np.pi)
    assert found == pytest.approx(intensity, abs=0.01 * found.max())
    assert result.read("far", "radiated_power") == pytest.approx(result.read("box", "flux"), rel=0.01)


def test_a_mirror_as_a_layer_a_sheet_or_a_wall_gives_one_pattern(undula):
    case = on_stack(2, 0.5, 0.02, 40, source={"d": dipole([0, HEIGHT], [1, 1, 1], pulse(0.5, 1.5))})
    case["monitor"] = {"far": far_field(0.4, 2)}
    film = [layer(-0.2, 0, "film", 2)]
    patterns = [undula.run(case | {"object": [*film, layer(bottom, -0.2, "pec", 2)]}) for bottom in (-9, -0.2)]
    on_wall = ["mesh.lower=[-0.5,-0.2]", "boundary.y_lower=pec", "monitor.far.lower=[-0.4,-0.2]"]
    expected = undula.run(case | {"object": film}, *on_wall).read("far", "directivity")
    assert expected[0, 181:].max() == 0
    for result in patterns:
        assert result.read("far", "directivity") == pytest.approx(expected, abs=0.01 * expected.max())


@pytest.mark.parametrize(("oxide", "share"), [(0.2, 1), (0.35, 1), (1, 0.06)])
def test_the_power_includes_a_leaky_modes_narrow_lobe_but_no_guided_mode(undula, oxide, share):
    case = maxwell([-0.5, -1.3], [0.5, 0.5], 0.01, 40, source={"d": dipole([0, 0.11], "z", pulse(0.4, 0.9))})
    case["material"] = {"silicon": {"index": 3.5}, "oxide": {"index": 1.5}}
    case["object"] = [layer(-9, 0.22, "silicon", 2), layer(-oxide, 0, "oxide", 2)]
    around = far_field(0.4, 2, frequencies=[1 / 1.55])
    result = undula.run(case | {"monitor": {"far": around, "box": around | {"kind": "flux"}}})
    assert result.read("far", "radiated_power") / result.read("box", "flux") == pytest.approx(share, abs=0.03)


def grating(**monitors):
    """Teeth on a guide that ends, above oxide and silicon."""
    case = maxwell([-3, -1.5], [5, 1.5], 0.04, 120, background="oxide")
    case["material"] = {"oxide": {"index": 1.44}, "core": {"index": 2.4}}
    guide = {"shape": "box", "lower": [-9, 0], "upper": [-1, 0.24], "material": "core"}
    teeth = guide | {"lower": [-0.68, 0], "upper": [-0.2, 0.24], "repeat": {"count": [5, 1], "spacing": [0.8, 0]}}
    case["object"] = [layer(-9, -1, "core", 2), layer(0.6, 9, "vacuum", 2), guide, teeth]
    window = {"lower": [-2.6, -1.4], "upper": [-2.6, 1.4], "direction": "+x", "polarization": "Ez"}
    case["source"] = {"in": {"kind": "mode", "signal": pulse(0.55, 0.75)} | window}
    return case | {"monitor": {name: each | {"frequencies": [0.65]} for name, each in monitors.items()}}


def test_a_grating_coupler_has_one_beam_from_a_box_and_from_a_plane(undula):
    plane = {"lower": [-2.4, 0.8], "upper": [4.8, 0.8]}
    case = grating(
        box={"kind": "far_field", "lower": [-2.4, -1.2], "upper": [4.8, 0.8]},
        plane={"kind": "far_field", "direction": "+y"} | plane,
        up={"kind": "flux"} | plane,
    )
    result = undula.run(case)
    boxed, flat = (result.read(name, "realized_gain")[0] for name in ("box", "plane"))
    assert flat[181:].max() == 0 < boxed[181:].max()
    assert flat[50:130] == pytest.approx(boxed[50:130], abs=0.1 * flat.max())
    assert result.read("plane", "radiated_power") == pytest.approx(result.read("up", "flux"), rel=0.06)


def lit(dimension, spacing, **monitors):
    corners = {"lower": [-0.3] * dimension, "upper": [0.3] * dimension}
    wave = {"kind": "plane_wave", "direction": "-" + "xyz"[dimension - 1], "polarization": "x"} | corners
    case = on_stack(dimension, 0.5, spacing, 30, source={"wave": wave | {"signal": pulse(0.5, 1.5)}})
    return case | {"monitor": monitors}


@pytest.mark.parametrize(
    "film",
    [{"index": FILM}, {"permittivity": 2, "conductivity": 3}, {"drude": [{"frequency": 2, "damping": 0.2}]}],
    ids=["clear", "lossy", "metal"],
)
def test_a_boxed_wave_on_a_stack_is_fresnels_inside_and_nothing_outside(anywhere, film):
    case = lit(2, 0.0125, field={"kind": "frequency_field", "fields": ["Ex"], "frequencies": [1]})
    case["material"]["film"] = film
    result = anywhere.run(case)
    field = np.abs(result.read_complex("field", "Ex")[0])
    epsilon = film.get("index", 1) ** 2 * film.get("permittivity", 1) + 1j * film.get("conductivity", 0) / (2 * np.pi)
    index = np.sqrt(epsilon - ("drude" in film) * 4 / (1 + 0.2j))
    first, second = (1 - index) / (1 + index), (index - GLASS) / (index + GLASS)
    delay = np.exp(2j * np.pi * index * THICKNESS)
    assert field[20, 20:60] == pytest.approx(
        abs((1 + first) * (1 + second) * delay / (1 + first * second * delay**2)), rel=0.01
    )
    field[15:66, 15:65] = 0
    assert field.max() < 1e-4


def test_a_particle_on_glass_scatters_into_the_far_field_what_leaves_its_box(anywhere):
    case = lit(3, 0.04, far=far_field(0.4, angle_step=15), out=far_field(0.4) | {"kind": "flux"})
    case["object"].append({"shape": "sphere", "center": [0, 0, 0.1], "radius": 0.1, "material": "glass"})
    case["mesh"] |= {"lower": [-0.48] * 3, "upper": [0.48] * 3}
    result = anywhere.run(case, "time.end=14")
    assert result.read("far", "radiated_power") == pytest.approx(result.read("out", "flux"), rel=0.03)
    shared = anywhere.run(case, "time.end=14", ranks=2)
    assert np.array_equal(shared.read("far", "radar_cross_section"), result.read("far", "radar_cross_section"))


@pytest.mark.parametrize("shape", ["cylinder", "box"])
def test_a_faint_object_on_silicon_scatters_as_the_square_of_its_contrast(undula, shape):
    case = lit(3, 0.05, out=far_field(0.4) | {"kind": "flux"}) | {"symmetry": {"x": "pec", "y": "pmc"}}
    case["material"] |= {"film": {"index": 3.5}, "faint": {"permittivity": 1}}
    places = {"lower": [-0.13, -0.13, 0], "upper": [0.13, 0.13, 0.1]}
    if shape == "cylinder":
        places = {"center": [0, 0, 0.05], "radius": 0.13, "height": 0.1}
    case["object"].append({"shape": shape, "material": "faint"} | places)
    words = ["run.precision=double", "time.end=12"]
    weak, weaker = (
        undula.run(case, *words, f"material.faint.permittivity={each}").read("out", "flux")[0] for each in (1.01, 1.001)
    )
    assert weak / weaker == pytest.approx(100, rel=0.03)


@pytest.mark.filterwarnings("ignore::undula.UndulaWarning")
def test_a_pattern_over_a_stack_has_its_gradient():
    case = lit(2, 0.025, far=far_field(0.4, 2, angle_step=30))
    case["material"]["rod"] = {"permittivity": 3}
    case["object"].append({"shape": "cylinder", "center": [0.02, 0.1], "radius": 0.1, "material": "rod"})
    outputs = ["far.directivity", "far.radiated_power", "far.Ephi"]
    assert worst(simulation(case), {"material.rod.permittivity": 3.0}, outputs) < 1e-3


def test_a_background_that_is_not_layered_is_refused(undula):
    case = lit(2, 0.025, far=far_field(0.4, 2))
    case["object"].append({"shape": "box", "lower": [0.35, 0], "upper": [9, 0.1], "material": "glass"})
    assert "an object crosses the box at x = 0.4" in undula.refuse(case, "source.wave.upper=[0.2,0.3]")
    assert "A layer is a box that spans the mesh" in undula.refuse(
        case | {"monitor": {}}, "source.wave.upper=[0.4,0.3]"
    )
