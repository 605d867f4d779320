"""The Maxwell solver's gradients against central differences and closed forms."""

import re

import numpy as np
import pytest
import xarray as xr
from test_python import notebook  # noqa: F401

from undula import InputError, UndulaWarning

from exact import airy
from gradients import assert_same_on_ranks, distance, gradient, simulation, worst
from harness import dipole, maxwell, pulse

pytestmark = pytest.mark.filterwarnings("ignore::undula.UndulaWarning")

BAND, TONES = pulse(0.6, 1.4), [0.9, 1.0, 1.15]
KEY = "material.design.permittivity"


def box(lower, upper, material="design", **more):
    return {"shape": "box", "lower": lower, "upper": upper, "material": material} | more


def design(shape=(7, 9), half=0.3, even=()):
    values = np.random.default_rng(0).uniform(2, 4, shape)
    for axis in even:
        values = (values + np.flip(values, axis)) / 2
    spacing = [2 * half / (count - 1) for count in reversed(shape)]
    return {KEY: {"file": values, "origin": [-half] * len(shape), "spacing": spacing, "outside": "edge"}}


def scatterer(along="z", **tables):
    case = maxwell([-1, -0.8], [1, 0.8], 0.05, 60, material={"design": {"permittivity": 3}})
    case["object"] = [box([-0.3, -0.27], [0.3, 0.27])]
    case["source"] = {"s": dipole([-0.6, 0.12], along, BAND)}
    around = {"lower": [-0.8, -0.6], "upper": [0.8, 0.6], "frequencies": TONES}
    case["monitor"] = {
        "out": {"kind": "flux", "lower": [0.6, -0.5], "upper": [0.6, 0.5], "frequencies": TONES},
        "far": {"kind": "far_field", "angle_step": 30} | around,
        "there": {"kind": "projection", "x": [2, 5], "y": [-0.7, 0.3]} | around,
        "near": {"kind": "frequency_field", "lower": [0.1, 0], "upper": [0.5, 0.2], "frequencies": [1.0, 1.3]},
        "gain": {"kind": "purcell", "frequencies": TONES},
    }
    return case | tables


OUTPUTS = ["out.flux", "out.mean_flux", "far.directivity", "far.radiated_power", "far.peak_directivity"]
OUTPUTS += ["gain.purcell_factor", "there.intensity", "there.peak_intensity"]


@pytest.mark.parametrize(
    ("along", "fields"), [("z", ["far.Etheta", "near.Ez", "near.Hx"]), ("y", ["far.Ephi", "near.Ex", "near.Hz"])]
)
def test_each_output_of_a_scatterer_has_its_gradient_by_an_array(anywhere, along, fields):
    sim = simulation(scatterer(along), anywhere.device)
    for output in OUTPUTS + fields:
        assert worst(sim, design(), [output]) < 1e-3, output


def test_single_precision_and_the_fast_kernels_give_the_gradient_of_the_plain_ones(anywhere):
    expected, weights, plain = gradient(simulation(scatterer("y"), pass_depth=1), design(), OUTPUTS)
    found, _, fast = gradient(simulation(scatterer("y"), anywhere.device, "single"), design(), [], weights)
    print(f"figure: {distance(found, expected):.1e}; {fast.storage}")
    assert distance(found, expected) < 1e-4
    assert set(plain.kernels) == {"plain"} and fast.kernels["windows_polarised"] > 0.99


def test_poles_loss_and_a_wall(undula):
    material = {"permittivity": 3, "conductivity": 0.5, "lorentz": [{"strength": 1, "frequency": 2, "damping": 0.3}]}
    case = scatterer("y", material={"design": material}, boundary={"all": "pml", "y_lower": "pec"})
    case["monitor"]["far"]["lower"] = case["monitor"]["there"]["lower"] = [-0.8, -0.8]
    assert worst(simulation(case), design(), [*OUTPUTS, "far.Ephi"]) < 1e-3


@pytest.mark.parametrize(("along", "wall"), [("z", "pmc"), ("y", "pec")])
def test_a_symmetry_gives_the_symmetric_part_of_the_gradient(along, wall):
    case = scatterer(along, source={"s": dipole([-0.6, 0], along, BAND)})
    outputs = ["far.directivity", f"near.E{along}", "out.flux"]
    whole, weights, _ = gradient(simulation(case), design(even=[0]), outputs)
    halved = gradient(simulation(case | {"symmetry": {"y": wall}}), design(even=[0]), [], weights)[0]
    assert distance(halved, {KEY: (whole[KEY] + whole[KEY][::-1]) / 2}) < 1e-5


def grating(k, along):
    wave = {
        "kind": "plane_wave",
        "position": -0.8,
        "direction": "+x",
        "polarization": along,
        "signal": pulse(0.85, 1.2),
    }
    sides = {"x": {"kind": "pml", "cells": 20}, "y": {"kind": "bloch", "k": k} if k else "periodic"}
    material = {"design": {"permittivity": 3, "conductivity": 1.5}}
    case = maxwell([-1, -0.3], [1, 0.3], 0.05, 200, material=material, boundary=sides, source={"s": wave})
    orders = {"kind": "diffraction", "frequencies": TONES}
    case["monitor"] = {"r": orders | {"position": -0.9}, "t": orders | {"position": 0.7}}
    return case | {"object": [box([-0.3, -1], [0.3, 1])]}


@pytest.mark.parametrize("k", [0, 0.2])
@pytest.mark.parametrize("along", ["y", "z"])
def test_diffraction_orders_under_periodic_and_bloch_sides(anywhere, k, along):
    sim = simulation(grating(k, along), anywhere.device)
    for outputs in (["r.efficiency", "t.mean_efficiency"], ["t.amplitude"], ["r.phase"]):
        assert worst(sim, design(), outputs) < 1e-3


def guide(axes=2, **tables):
    lower, upper = [-1, -0.8, -0.5][:axes], [1, 0.8, 0.5][:axes]
    case = maxwell(lower, upper, 0.05 if axes == 2 else 0.1, 70, boundary={"all": {"kind": "pml", "cells": 10}})
    case["material"] = {"core": {"permittivity": 4}, "design": {"permittivity": 3}}
    case["object"] = [
        box([-2, -0.25, -0.15][:axes], [2, 0.25, 0.15][:axes], "core"),
        box([-0.3, -0.3, -0.2][:axes], [0.3, 0.3, 0.2][:axes]),
    ]
    return case | tables, lambda x: {"lower": [x, *lower[1:]], "upper": [x, *upper[1:]]}


def converter(axes=2):
    case, window = guide(axes)
    tones = [0.9, 0.95, 1.0] if axes == 2 else [0.8, 0.85]
    signal = pulse(0.85 * tones[0], 1.15 * tones[-1])
    case["source"] = {"s": {"kind": "mode", "direction": "+x", "signal": signal} | window(-0.8)}
    modes = {"kind": "modes", "frequencies": tones, "count": 4 if axes == 2 else 1}
    return case | {"monitor": {"back": modes | window(-0.6), "out": modes | window(0.73)}}


def test_close_frequencies_of_a_mode_need_one_polarisation():
    case = converter()
    for monitor in case["monitor"].values():
        monitor["frequencies"] = [0.95, 0.951, 0.952, 0.954]
    sim = simulation(case)
    assert worst(sim, design(), ["out.forward"]) < 1e-3
    run, pullback = sim.vjp(design())
    pullback({"out.forward": 1})
    assert all("polarised" in name for name in [*run.summary["kernels"], *pullback.kernels])


def test_modes_are_solved_again_when_their_guide_changes():
    sim = simulation(converter() | {"time": {"end": 0}})
    first, other, again = (
        sim.run({"material.core.permittivity": each})["out"].effective_index for each in (4, 4 + 1e-9, 4)
    )
    assert (other > first).all() and (again == first).all()


def test_the_powers_and_amplitudes_of_modes(anywhere):
    sim = simulation(converter(), anywhere.device)
    for outputs in (["out.forward"], ["back.backward_re", "out.forward_im"], ["out.mean_forward"]):
        assert worst(sim, design(), outputs) < 1e-3


@pytest.mark.parametrize("shape", [(7, 9), (4, 5, 6)])
def test_in_three_dimensions_an_array_may_be_extruded(anywhere, shape):
    sim = simulation(converter(3) | {"time": {"end": 90}}, anywhere.device)
    assert worst(sim, design(shape), ["out.forward", "back.backward"]) < 1e-3


@pytest.mark.parametrize("output", ["s.matrix.s", "s.power"])
def test_the_scattering_matrix_of_mode_ports(anywhere, output):
    case, window = guide()
    case["port"] = {
        "a": window(-0.7) | {"kind": "mode", "direction": "+x"},
        "b": window(0.7) | {"kind": "mode", "direction": "-x", "mode": 2},
    }
    case |= {"monitor": {"s": {"kind": "s_parameters", "frequencies": [0.9, 1.0]}}, "time": {"end": 100}}
    assert worst(simulation(case, anywhere.device), design(), [output]) < 1e-3


@pytest.mark.parametrize("along", ["z", "y"])
def test_numbers_of_shapes_and_materials(along):
    case = scatterer(along, parameters={"r": 0.23, "n": 1.7})
    case["material"] = {"rod": {"index": "n"}, "design": {"permittivity": 2.5}}
    case["object"] = [
        {"shape": "sphere", "center": [0.21, 0.13], "radius": "r", "material": "rod"},
        {"shape": "polygon", "vertices": [[-0.4, -0.41], [0.02, -0.33], [-0.22, 0.11]], "material": "design"},
    ]
    values = {"parameters.r": 0.23, "parameters.n": 1.7, "material.design.permittivity": 2.5}
    values |= {"object.1.center": np.array([0.21, 0.13]), "object.2.vertices": np.array(case["object"][1]["vertices"])}
    assert worst(simulation(case), values, ["out.flux", f"near.E{along}"], reach=1e-4) < 5e-3


@pytest.mark.parametrize("along", ["z", "y"])
@pytest.mark.parametrize("upper", [[0.3, 0.25], [0.325, 0.275]])
def test_a_box_whose_faces_lie_on_the_mesh_has_a_gradient_between_those_beside_it(along, upper):
    sim = simulation(scatterer(along))
    below, on, above = (
        sim.vjp({"object.1.upper": np.add(upper, shift)})[1]({"out.mean_flux": 1})["object.1.upper"]
        for shift in (-1e-3, 0, 1e-3)
    )
    print(f"figure: {below}, {on}, {above}")
    slack = 0.05 * np.abs(on).max()
    assert (np.minimum(below, above) - slack < on).all() and (on < np.maximum(below, above) + slack).all()


@pytest.mark.parametrize(("material", "epsilon"), [({"index": 2}, 4), ({"permittivity": 2, "conductivity": 3}, None)])
def test_a_film_s_thickness_has_the_gradient_of_airy_s_formula(material, epsilon):
    wave = {"kind": "plane_wave", "position": -0.6, "direction": "+x", "polarization": "z", "signal": BAND}
    case = maxwell([-1], [1], 0.002, 40, material={"film": material}, parameters={"d": 0.313}, source={"s": wave})
    case["object"] = [box([0], ["d"], "film")]
    case["monitor"] = {"t": {"kind": "flux", "lower": [0.8], "upper": [0.8], "frequencies": [1.0]}}
    found = simulation(case).vjp(by=["d"])[1]({"t.mean_flux": 1})["d"]
    lower, upper = (abs(airy(1.0, epsilon or 2 + 3j / (2 * np.pi), 0.313 + h)[1]) ** 2 for h in (-1e-6, 1e-6))
    print(f"figure: film: off by {found / ((upper - lower) / 2e-6) - 1:.4f}")
    assert found == pytest.approx((upper - lower) / 2e-6, rel=0.02)


def rod_cross_section(radius, index, along):
    from scipy import special

    x, n = 2 * np.pi * radius, np.arange(-12, 13)
    inner = index ** (1 if along == "z" else -1) * special.jvp(n, index * x) / special.jv(n, index * x)
    scattered = (special.jvp(n, x) - inner * special.jv(n, x)) / (special.h1vp(n, x) - inner * special.hankel1(n, x))
    return 4 / (2 * np.pi) * np.sum(abs(scattered) ** 2)


@pytest.mark.parametrize("along", ["z", "y"])
@pytest.mark.parametrize("radius", [0.15, 0.183, 0.22])
def test_a_rod_s_radius_has_the_gradient_of_mie_s_series(along, radius):
    wave = {"kind": "plane_wave", "lower": [-0.35] * 2, "upper": [0.35] * 2, "direction": "+x", "signal": BAND}
    case = maxwell([-0.5] * 2, [0.5] * 2, 0.0125, 30, material={"rod": {"index": 1.6}})
    case["object"] = [{"shape": "sphere", "center": [0.003, -0.007], "radius": radius, "material": "rod"}]
    case["source"] = {"s": wave | {"polarization": along}}
    case["monitor"] = {"out": {"kind": "flux", "lower": [-0.42] * 2, "upper": [0.42] * 2, "frequencies": [1.0]}}
    found = simulation(case, precision="single").vjp(by=["object.1.radius"])[1]({"out.mean_cross_section": 1})
    exact = (rod_cross_section(radius + 1e-6, 1.6, along) - rod_cross_section(radius - 1e-6, 1.6, along)) / 2e-6
    print(f"figure: rod: off by {found['object.1.radius'] / exact - 1:.4f}")
    assert found["object.1.radius"] == pytest.approx(exact, rel=0.02)


def lit(shape, material, spacing=0.025, **tables):
    wave = {"kind": "plane_wave", "lower": [-0.45] * 2, "upper": [0.45] * 2, "direction": "+x", "signal": BAND}
    case = maxwell([-0.6] * 2, [0.6] * 2, spacing, 30, material={"own": material}, object=[shape | {"material": "own"}])
    flux = {"kind": "flux", "lower": [-0.52] * 2, "upper": [0.52] * 2, "frequencies": [1.0]}
    return case | {"source": {"s": wave | {"polarization": "y"}}, "monitor": {"out": flux}} | tables


@pytest.mark.parametrize("radius", [0.2, 0.205, 0.211])
def test_a_lossy_metal_s_radius_has_the_gradient_of_mie_s_series(radius):
    rod = {"shape": "sphere", "center": [0, 0], "radius": radius}
    _, pullback = simulation(lit(rod, {"conductivity": 40}, 0.01), precision="single").vjp(by=["object.1.radius"])
    lower, upper = (rod_cross_section(radius + h, np.sqrt(1 + 20j / np.pi), "y") for h in (-1e-6, 1e-6))
    found = pullback({"out.mean_cross_section": 1})["object.1.radius"]
    print(f"figure: metal rod: off by {found / ((upper - lower) / 2e-6) - 1:.3f}")
    assert found == pytest.approx((upper - lower) / 2e-6, rel=0.1)


def test_vertices_at_round_coordinates_have_a_gradient_with_their_symmetry():
    corners = np.array([[-0.3, -0.3], [0.3, -0.3], [0, 0.3]])
    sim = simulation(lit({"shape": "polygon", "vertices": corners.tolist()}, {"index": 2}))
    found = sim.vjp({"object.1.vertices": corners})[1]({"out.mean_cross_section": 1})["object.1.vertices"]
    assert found[2, 0] == pytest.approx(0, abs=1e-3)
    assert found[0] == pytest.approx(found[1] * [-1, 1], rel=0.01) and abs(found[0]).min() > 0.1


def test_a_metal_s_shape_has_a_gradient_over_the_runs_of_several_ports():
    case, window = guide()
    case["port"] = {
        name: window(at) | {"kind": "mode", "direction": way} for name, at, way in [("a", -0.7, "+x"), ("b", 0.7, "-x")]
    }
    case["material"]["design"] = {"conductivity": 20}
    sim = simulation(case | {"monitor": {"s": {"kind": "s_parameters", "frequencies": [0.9]}}, "time": {"end": 60}})
    assert worst(sim, {"object.2.lower": np.array([-0.3, -0.1])}, ["s.matrix.s"], reach=0.025 / 0.3) < 0.15


def test_a_jump_in_a_formula_is_refused_and_a_dipole_inside_what_grows_is_not():
    case = scatterer(parameters={"a": 0.25, "b": "2 * a"})
    case["material"]["design"]["permittivity"] = "where(2 * hypot(x, y) < b, 4, 1)"
    with pytest.raises(InputError, match=r"moves a jump in the formula of material\.design\.permittivity"):
        simulation(case).vjp(by=["a"])
    case = scatterer(object=[{"shape": "sphere", "center": [-0.55, 0.1], "radius": 0.31, "material": "design"}])
    del case["monitor"]["far"], case["monitor"]["there"]
    assert worst(simulation(case), {"object.1.radius": 0.31}, ["gain.purcell_factor"], reach=1e-4) < 1e-3


def test_a_labelled_array_gets_a_labelled_gradient():
    table = design()[KEY]
    coords = {"y": np.linspace(-0.3, 0.3, 7), "x": np.linspace(-0.3, 0.3, 9)}
    labelled = xr.DataArray(table["file"], coords).T
    sim = simulation(scatterer())
    expected, weights, _ = gradient(sim, design(), ["out.flux"])
    found = gradient(sim, {KEY: {"file": labelled, "outside": "edge"}}, [], weights)[0][KEY]
    assert found.dims == ("x", "y")
    assert found.T.values == pytest.approx(expected[KEY], rel=1e-6)


def test_fields_that_have_not_decayed_get_a_warning_with_the_likely_error():
    expected, weights, _ = gradient(simulation(scatterer()), design(), ["out.flux"])
    with pytest.warns(UndulaWarning) as caught:
        found = gradient(simulation(scatterer(time={"end": 11})), design(), [], weights)[0]
    stated = float(re.search(r"gradient may be off by ([\d.]+)%", " ".join(str(each.message) for each in caught))[1])
    print(f"figure: off by {distance(found, expected):.2%}, and {stated}% is stated")
    assert stated / 10 < 100 * distance(found, expected) < 2 * stated


def all_gradients(device, communicator=None):
    found = {}
    for name, (case, outputs) in {
        "2D": (scatterer("y"), OUTPUTS),
        "Bloch": (grating(0.2, "y"), ["t.amplitude"]),
    }.items():
        sim = simulation(case | {"time": {"end": 30}}, device, "single", communicator)
        weights = dict.fromkeys(outputs, 1.0)
        gradients = gradient(sim, design() | {"object.1.upper": [0.29, 0.26]}, [], weights)[0]
        found |= {f"{name} {key}": each for key, each in gradients.items()}
    return found


@pytest.mark.parametrize("ranks", [2, 3])
def test_any_rank_count_gives_the_same_bits(anywhere, ranks):
    assert_same_on_ranks(all_gradients, anywhere.device, ranks)


@pytest.mark.parametrize(
    ("changes", "key", "why"),
    [
        ({}, "material.core.permittivity", "in an absorbing layer"),
        ({}, "source.s.signal.band", "it changes source.s.signal.band"),
        ({"object.2.lower": [-0.9, -0.3]}, "material.design.permittivity", "where a wave's source lies"),
        ({"object.2.upper": [0.9, 0.3]}, "material.design.permittivity", "where monitor.out lies"),
        ({"object.2.material": "pec"}, "object.2.upper", "a surface that has steps"),
        ({"scheme.smoothing": False}, "object.2.upper", "a surface that has steps"),
    ],
)
def test_a_key_that_has_no_gradient_is_refused_by_name(changes, key, why):
    with pytest.raises(InputError, match=f"{key}: there is no gradient by this key: .*{why}"):
        simulation(converter()).vjp(changes, by=[key])[1]({"out.forward": 1})


def test_an_output_that_has_no_gradient_is_refused_by_name():
    _, pullback = simulation(converter()).vjp(design())
    with pytest.raises(InputError, match=r"out\.group_index: this output cannot be differentiated"):
        pullback({"out.group_index": 1})
