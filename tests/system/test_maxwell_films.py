"""Films and strips of good conductors that slant across the mesh, and what seeps into enclosures."""

import numpy as np
import pytest
from test_maxwell_conductors import COPPER, LIGHT_SPEED, board, box

from exact import film_shell, film_tube
from harness import dipole, maxwell, probe, pulse

FREQUENCIES = np.array([1e9, 1.5e9, 2.2e9])
SKIN, RADIUS = 1.41e-6, 0.03
FILMS = {
    "377 ohms": (1e4, 1 / 377e4),
    "5 ohms": (1e6, 2e-7),
    **{f"{depths} skin depths": (5.8e7, depths * SKIN) for depths in (0.05, 1, 3, 8)},
}


def errors_of_enclosure(undula, axes, film, along):
    """Of its absorption, and in decibels of the field at its centre."""
    (conductivity, thickness), centre = FILMS[film], [3e-4, -2e-4, 5e-4][:axes]

    def around(half):
        return {"lower": [-half] * axes, "upper": [half] * axes}

    case = maxwell(
        *around(0.0425).values(),
        0.0025,
        3e-8 if axes == 2 else 8e-9,
        units="si",
        material={"m": {"conductivity": conductivity}},
    )
    wave = {"kind": "plane_wave", "direction": "+x", "polarization": "z" if along == "E" else "y"}
    case["source"] = {"s": wave | around(0.0375) | {"signal": pulse(1e9 if axes == 2 else 4e8, 2.2e9)}}
    case["monitor"] = {"a": {"kind": "flux", "frequencies": FREQUENCIES} | around(0.035)}
    case["monitor"]["p"] = probe([centre], fields=[along + "z"])
    layers = [(RADIUS + thickness, "m"), (RADIUS, "vacuum")]
    walls = [{"shape": "sphere", "center": centre, "radius": radius, "material": name} for radius, name in layers]
    lit, empty = (undula.run(case | {"object": objects}, "run.precision=double") for objects in (walls, []))

    def inside(result):
        """The window shuts out the enclosure's own modes, which ring on above the band."""
        times = result.read("p", "time")
        window = np.sin(np.pi / 2 * np.minimum(2 - 2 * times / times[-1], 1)) ** 4
        return (
            abs(np.exp(2j * np.pi * FREQUENCIES[:, None] * times) @ (window * result.read("p", along + "z")[:, 0]))
            * times[1]
        )

    exact = (FREQUENCIES, RADIUS, thickness, conductivity)
    absorbed, seeping = film_tube(*exact, along) if axes == 2 else film_shell(*exact)
    loss = np.abs(-lit.read("a", "cross_section") / absorbed - 1).max()
    decibels = np.abs(20 * np.log10(inside(lit) / inside(empty) / seeping)).max()
    level = 20 * np.log10(seeping[-1])
    print(f"figure: {axes}D wall of {film}, {along}: loss {loss:.3f}; {level:.0f} dB within {decibels:.1f}")
    return loss, decibels


@pytest.mark.parametrize("film", FILMS)
@pytest.mark.parametrize("along", "EH")
def test_a_tube_of_film_absorbs_and_shields_as_its_series_says(undula, film, along):
    loss, decibels = errors_of_enclosure(undula, 2, film, along)
    assert loss < 0.1
    assert decibels < (2.7 if along == "E" else 0.8)


@pytest.mark.parametrize("film", ["3 skin depths"])
def test_so_does_a_spherical_shell(anywhere, film):
    loss, decibels = errors_of_enclosure(anywhere, 3, film, "E")
    assert loss < 0.13
    assert decibels < 1.7


@pytest.mark.parametrize("depths", [2, 3, 5])
@pytest.mark.parametrize("start", ["source", "initial"])
def test_a_box_of_foil_rings_down_and_does_not_grow(undula, depths, start):
    """Its walls' shunts give power back, and their skins must take more."""
    frequency, conductivity = LIGHT_SPEED / 0.1 / np.sqrt(2), 1e4
    skin = 1 / np.sqrt(np.pi * frequency * 4e-7 * np.pi * conductivity)
    half = 0.05 + depths * skin / 2
    walls = [box([-half] * 2, [half] * 2, "m"), box([half - 0.1] * 2, [0.1 - half] * 2, "vacuum")]
    case = maxwell([-0.06] * 2, [0.06] * 2, 0.005, 2e-7, units="si", object=walls, boundary={"all": "pec"})
    band = [0.7 * frequency, 1.3 * frequency]
    case["material"] = {"m": {"conductivity": conductivity}}
    case["monitor"] = {"m": {"kind": "resonances", "position": [0.01, 0], "fields": ["Ez"], "band": band}}
    case["monitor"]["p"] = probe([[0.01, 0], [0.055, 0.01]], fields=["Ez"])
    case["source"] = {"d": dipole([0, 0.01], "z", pulse(*band))}
    if start == "initial":
        case |= {"source": {}, "initial": {"Ez": "exp(-(x^2 + y^2) / 0.05^2)"}}
    result = undula.run(case)
    exact = 0.05 / skin / ((1 + 1j) / np.tanh((1 + 1j) * depths)).real
    assert result.results["m"]["q"] == pytest.approx(exact, rel=0.08)
    fields = np.abs(result.read("p", "Ez"))
    assert np.all(fields[-200:].max(axis=0) < fields[: len(fields) // 2].max(axis=0))
    assert fields.max() < 2 or start == "source"


def slanting_stripline():
    """In air, at a slope of 1 / 2 through a periodic cell, with the wave number of light at its frequency."""
    width, frequency, (along, across) = 0.002, 8e9, (0.012, 0.006)
    length = np.hypot(along, across)
    strip = box([-0.51 * length, -width / 2, 0], [0.51 * length, width / 2, 0], rotation=np.degrees(np.arctan(0.5)))
    case = board([-along / 2, -across / 2, -0.001], [along / 2, across / 2, 0.001], [strip], 1, time={"end": 2.4e-9})
    sides = {
        a: {"kind": "bloch", "k": frequency / LIGHT_SPEED * part / length} for a, part in [("x", along), ("y", across)]
    }
    band = [0.1 * frequency, 1.6 * frequency]
    case["monitor"] = {"m": {"kind": "resonances", "position": [0.001, 0.0005, 0.0005], "fields": ["Ez"], "band": band}}
    return case | {
        "boundary": sides | {"z": "pec"},
        "source": {"d": dipole([0, 0, 0.0005], "z", pulse(*band))},
    }, frequency


def test_a_slanting_strip_carries_its_waves_at_the_speed_of_light_on_the_automatic_mesh(anywhere):
    case, frequency = slanting_stripline()
    result = anywhere.run(case)
    print(f"figure: slanting strip: speed off by {result.results['m']['frequency'] / frequency - 1:.4f}")
    assert result.results["m"]["frequency"] == pytest.approx(frequency, rel=0.025)
    assert not result.summary["warnings"]


def test_a_mesh_too_coarse_for_a_slanting_strip_gets_a_warning_with_the_error(undula):
    case, frequency = slanting_stripline()
    case["mesh"] = {"lower": case["mesh"]["lower"], "upper": case["mesh"]["upper"], "spacing": 0.0005}
    result = undula.run(case)
    assert "may slow the waves along it by 10%; cells of 0.0001 there give 2%" in result.summary["warnings"][0]
    assert 0.07 < 1 - result.results["m"]["frequency"] / frequency < 0.13
    # A mitre is too short to matter.
    corner = [
        [-0.005, -0.001],
        [0, -0.001],
        [0.001, 0],
        [0.001, 0.003],
        [-0.001, 0.003],
        [-0.001, 0.001],
        [-0.005, 0.001],
    ]
    case["object"] = [{"shape": "polygon", "vertices": corner, "height": 0, "material": "copper"}]
    assert "slanting" not in undula.call("check", undula.write(case | {"material": COPPER})).err


@pytest.mark.parametrize("thickness", [1e-4, 4e-4, 1e-3])
def test_a_round_wall_of_a_few_skin_depths_has_its_loss_on_the_automatic_mesh(undula, thickness):
    """It is from a sixth of a cell to a cell and a half, until the mesh is refined."""
    conductivity = (2 / thickness) ** 2 / (np.pi * FREQUENCIES[-1] * 4e-7 * np.pi)
    wall = {"shape": "ring", "center": [3e-4, 0], "radius": 0.02 + thickness / 2, "material": "m"}
    case = board([-0.03] * 2, [0.03] * 2, [wall | {"inner_radius": 0.02 - thickness / 2}], 1, time={"end": 9e-9})
    wave = {"kind": "plane_wave", "lower": [-0.025] * 2, "upper": [0.025] * 2, "direction": "+x", "polarization": "z"}
    case |= {"material": {"m": {"conductivity": conductivity}}, "source": {"s": wave | {"signal": pulse(4e8, 2.2e9)}}}
    result = undula.run(case | {"monitor": {"a": {"kind": "absorption", "frequencies": FREQUENCIES}}})
    errors = result.read("a", "cross_section") / film_tube(FREQUENCIES, 0.02, thickness, conductivity, "E")[0] - 1
    print(f"figure: a round wall of {thickness}: loss off by {np.round(errors, 3)}")
    assert np.abs(errors).max() < 0.14
    assert not result.summary["warnings"]
    case["mesh"] = {"lower": [-0.03] * 2, "upper": [0.03] * 2, "spacing": 0.0012}
    assert ("may be a third off; cells of 0.00025" in undula.call("check", undula.write(case)).err) == (
        thickness == 1e-3
    )


def turned_box(half, material):
    return box([-half] * 3, [half] * 3, material, rotation=[11, 23, 37])


@pytest.mark.parametrize("wall", [2e-5, 1e-4])
@pytest.mark.parametrize("shape", ["box", "tube", "polygon", "sheet"])
def test_a_slanting_wall_of_copper_foil_has_no_holes(undula, shape, wall):
    corners = [[0.008, -0.04], [0.008 + wall, -0.04], [0.016 + wall, 0.04], [0.016, 0.04]]
    objects = {
        "box": [turned_box(0.011 + wall, "copper"), turned_box(0.011, "vacuum")],
        "tube": [
            {"shape": "ring", "center": [0] * 3, "radius": 0.013 + wall, "inner_radius": 0.013, "axis": [1, 2, 9]}
        ],
        "polygon": [{"shape": "polygon", "vertices": corners}],
        "sheet": [box([0.013, -1, -1], [0.013 + wall, 1, 1], "copper", rotation=[0, 17, 11])],
    }[shape]
    case = maxwell([-0.028] * 3, [0.028] * 3, 0.002, 8e-10, units="si", material=COPPER, boundary={"all": "pec"})
    case["object"] = [{"material": "copper"} | each for each in objects]
    case["source"] = {"d": dipole([0.001, 0.001, 0.0004], [1, 2, 3], pulse(6e9, 1.2e10))}
    case["monitor"] = {"p": probe([[0.004] * 3, [0.025, 0.001, 0.004]], fields=["Ez"])}
    inside, outside = np.abs(undula.run(case).read("p", "Ez")).max(axis=0)
    print(f"figure: a {shape} of {wall}: {outside / inside:.1e} gets through")
    assert outside < 1e-6 * inside
