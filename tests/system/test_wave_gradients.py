"""The wave solver's gradients against central differences, and against each other."""

import numpy as np
import pytest
from test_python import notebook  # noqa: F401

from undula import InputError

from gradients import assert_same_on_ranks, cotangents, distance, gradient, noise, objective, simulation, slope, worst
from harness import point, probe, ricker, wave

pytestmark = pytest.mark.filterwarnings("ignore::undula.UndulaWarning")

SIDES = {
    "layers": {"all": {"kind": "pml", "cells": 6}},
    "mixed": {"all": {"kind": "pml", "cells": 8}, "y_lower": "dirichlet", "x_upper": "neumann"},
    "wrapped": {"x": "periodic", "y_lower": "neumann", "y_upper": {"kind": "pml", "cells": 10}},
}
LOSS = {"frequency": 2.5, "band": [0.5, 6]}


def pond(sides="layers", order=8, cells=(32, 24), **tables):
    """Its source and a receiver are between the nodes, and near enough to a side to reach into its layer."""
    axes = len(cells)
    case = wave(
        mesh={"lower": [0] * axes, "upper": [count / 32 for count in cells], "cells": list(cells)},
        time={"end": 1.6, "courant": 0.3},
        scheme={"order": order},
        medium={"speed": 1, "max_speed": 1.3},
        boundary=SIDES[sides],
        source={"shot": point([0.05, 0.41, 0.2][:axes], ricker(2.5))},
        monitor={"line": probe([[0.5, 0.25, 0.25][:axes], [0.93, 0.07, 0.1][:axes]], every=0.037)},
    )
    return case | tables


def rough(sim, mean, share=0.03, seed=0):
    return mean * (1 + share * np.random.default_rng(seed).uniform(-1, 1, sim.shape))


def bump(sim):
    return np.exp(-sum((axis - 0.2) ** 2 for axis in np.meshgrid(*reversed(sim.coords.values()), indexing="ij")) / 0.02)


def wavelet(sim, frequency=2.5):
    phase = (np.pi * frequency * (sim.times - 0.6)) ** 2
    return (1 - 2 * phase) * np.exp(-phase)


def medium_of(sim, loss="quality"):
    water = np.where(bump(sim) > 0.3, 0.01, 1)
    lossy = rough(sim, 20, seed=2) if loss == "quality" else rough(sim, 2, seed=2) * water
    return {"medium.speed": rough(sim, 1), "medium.density": rough(sim, 3, seed=1), f"medium.{loss}": lossy}


def lossy(loss="quality", **more):
    return pond(**more) | {"medium": {"speed": 1, "max_speed": 1.3, loss: 10 if loss == "quality" else 4} | LOSS}


@pytest.mark.parametrize(("sides", "order"), [("layers", 8), ("mixed", 4), ("wrapped", 6), ("mixed", 2)])
@pytest.mark.parametrize("loss", ["quality", "attenuation"])
def test_with_every_step_kept_traces_have_their_exact_gradient_by_every_array(anywhere, sides, order, loss):
    sim = simulation(lossy(loss, sides=sides, order=order), anywhere.device, gradient_storage="every_step")
    values = medium_of(sim, loss) | {"source.shot.signal": wavelet(sim)}
    values |= {"initial.u": 0.1 * bump(sim), "initial.u_t": bump(sim)}
    assert worst(sim, values, ["line.u"]) < 1e-6


@pytest.mark.parametrize("cells", [(40,), (16, 14, 12)])
def test_so_they_have_in_one_and_three_dimensions(anywhere, cells):
    case = lossy(cells=cells, time={"end": 1, "courant": 0.25})
    case["monitor"]["line"]["points"] = [[0.43, 0.25, 0.25][: len(cells)]]
    sim = simulation(case, anywhere.device, gradient_storage="every_step")
    assert worst(sim, medium_of(sim) | {"initial.u_t": bump(sim)}, ["line.u"]) < 1e-6


@pytest.mark.parametrize("key", ["source.shot.signal", "initial.u", "initial.u_t"])
@pytest.mark.parametrize("transform", [True, False])
def test_what_is_linear_passes_the_dot_product_test_to_rounding(key, transform):
    case = lossy(sides="mixed") | {"scheme": {"dispersion_transform": transform}}
    case["source"]["shot"]["signal"] = "0"
    sim = simulation(case, gradient_storage="every_step")
    fixed = medium_of(sim) | {"source.shot.signal": 0 * sim.times}
    given = noise(sim.times if "signal" in key else bump(sim))
    run, pullback = sim.vjp(fixed | {key: given}, by=[key])
    weights = cotangents(run, ["line.u"])
    assert "nothing" in pullback.storage
    assert np.sum(pullback(weights)[key] * given) == pytest.approx(objective(run, weights), rel=1e-11)


@pytest.mark.parametrize("sides", SIDES)
@pytest.mark.parametrize("rich", [False, True])
def test_the_default_keeps_a_few_steps_takes_the_fast_kernels_and_gives_the_same_gradient(anywhere, sides, rich):
    case = lossy(sides=sides) if rich else pond(sides)
    case["boundary"] = {key: {"kind": "pml"} if "cells" in side else side for key, side in case["boundary"].items()}
    exact = simulation(case, gradient_storage="every_step", pass_depth=1)
    values = medium_of(exact) if rich else {"medium.speed": rough(exact, 1)}
    expected, weights, plain = gradient(exact, values, ["line.u"])
    assert set(plain.kernels) == {"plain"}
    for precision in ("double", "single"):
        found, _, pullback = gradient(simulation(case, anywhere.device, precision), values, [], weights)
        print(f"figure: {precision}: {distance(found, expected):.1e}; {pullback.storage}")
        assert distance(found, expected) < 1e-3
        assert "every step" not in pullback.storage
        assert pullback.kernels.get("plain", 0) < 0.1, pullback.kernels


@pytest.mark.parametrize("storage", ["band", "every_step"])
def test_checkpoints_change_no_bit_however_often_they_are_used(anywhere, storage):
    whole = simulation(lossy(), anywhere.device, "single", gradient_storage=storage)
    expected, weights, kept = gradient(whole, medium_of(whole), ["line.u"])
    lean = simulation(lossy(), anywhere.device, "single", gradient_storage=storage, gradient_memory=0)
    found, _, pullback = gradient(lean, medium_of(whole), [], weights)
    assert "checkpoints" in pullback.storage and "checkpoints" not in kept.storage
    assert distance(found, expected) == distance(pullback(weights), expected) == 0


@pytest.mark.parametrize("storage", ["band", "every_step"])
@pytest.mark.parametrize("start", [None, 1.0])
def test_spectra_have_gradients_by_the_medium_and_the_signal(anywhere, storage, start):
    tone = {"kind": "frequency_field", "frequencies": [2, 3.1], "lower": [0.4, 0], "upper": [0.6, 0.3]}
    case = pond("mixed", monitor={"tone": tone | ({"start": start} if start else {})})
    case["source"]["other"] = point([0.7, 0.5], ricker(2))
    sim = simulation(case, anywhere.device, gradient_storage=storage)
    values = {"medium.speed": rough(sim, 1), "source.shot.signal": wavelet(sim)}
    assert worst(sim, values, ["tone.u"]) < (1e-3 if storage == "band" else 1e-6)


def test_pistons_and_focused_arrays_follow_the_speed_where_they_lie():
    elements = [[0.3, 0.1], [0.4, 0.11], [0.5, 0.1]]
    array = {"kind": "array", "elements": elements, "radius": 0.04, "focus": [0.45, 0.5], "signal": ricker(2.5)}
    sim = simulation(pond(source={"shot": array}), gradient_storage="every_step")
    rows = np.outer([1, 2, -1], wavelet(sim))
    values = {"medium.speed": rough(sim, 1), "medium.density": rough(sim, 2), "source.shot.signal": rows}
    assert worst(sim, values, ["line.u"]) < 1e-5


def test_a_coarse_array_in_another_order_of_axes_and_a_coarse_signal_get_the_transposes_of_their_interpolation():
    sim = simulation(pond(), gradient_storage="every_step")
    speed = {"file": 1 + 0.03 * noise(np.zeros((9, 7))), "axes": ["x", "y"], "spacing": 0.125}
    for interpolation in ("sinc", "linear"):
        signal = {"file": wavelet(sim)[::3], "every": 3 * sim.step, "outside": "zero", "interpolation": interpolation}
        assert worst(sim, {"medium.speed": speed, "source.shot.signal": signal}, ["line.u"]) < 1e-6


def test_any_number_has_a_gradient():
    case = lossy(parameters={"depth": 0.5, "contrast": 0.1, "heavy": 0.0, "twice": "2 * contrast"})
    case["medium"] |= {"speed": "1 + twice * tanh((y - depth) / 0.1)", "density": "2 + heavy * x"}
    sim = simulation(case, gradient_storage="every_step")
    values = {"parameters.depth": 0.5, "parameters.contrast": 0.1, "parameters.heavy": 0.0, "medium.quality": 12.0}
    values |= {"source.shot.position": np.array([0.26, 0.41]), "source.shot.signal.frequency": 2.5}
    assert worst(sim, values, ["line.u", "line.peak_u"], reach=1e-5) < 1e-5
    assert worst(sim, {"source.shot.position": np.array([0.25, 0.5])}, ["line.u"], reach=1e-5) < 1e-4  # On a node.


@pytest.mark.parametrize("depth", [1.0, 1.002, 1.005])
@pytest.mark.parametrize("medium", [{"density": "where(x < depth, 1, 3)"}, {"speed": "where(x < depth, 1, 1.5)"}])
def test_the_depth_of_a_step_has_the_gradient_of_its_echo_s_delay(depth, medium):
    case = pond(cells=(64,), parameters={"depth": depth}, time={"end": 3}, boundary={"all": "pml"})
    case["mesh"]["cells"] = [256]
    case |= {"medium": {"speed": 1} | medium, "monitor": {"line": probe([[0.25]])}}
    case["source"]["shot"] = point([0.25], ricker(2))
    run, pullback = simulation(case).vjp(by=["depth"])
    trace = run["line"].u
    delayed = -2 * trace.differentiate("time") * (trace.time > 1.5)
    assert pullback({"line.u": delayed})["depth"] == pytest.approx(
        float((delayed**2).sum()), rel=0.08 if "density" in medium else 0.02
    )


@pytest.mark.parametrize("depth", [0.5, 0.505, 0.51])
def test_the_depth_of_a_step_in_q_has_the_gradient_of_its_path(depth):
    case = lossy(parameters={"depth": depth})
    case["medium"]["quality"] = "where(x > depth, 10, 200)"
    sim = simulation(case)
    run, pullback = sim.vjp(by=["depth"])
    weights = {"line.u": run["line"].u.values}
    expected = slope(sim, {"parameters.depth": depth}, "parameters.depth", 1e-3, weights) / 1e-3
    assert pullback(weights)["depth"] == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("cells", [6, 8, 10])
def test_a_line_of_a_whole_number_of_cells_has_the_gradient_of_its_end(cells):
    end = np.array([0.25 + cells / 32, 0.5])
    line = {"kind": "line", "from": [0.25, 0.5], "to": end.tolist(), "signal": ricker(2.5)}
    assert worst(simulation(pond(source={"shot": line})), {"source.shot.to": end}, ["line.u"], reach=0.005) < 0.03


def test_a_labelled_cotangent_goes_by_its_labels():
    run, pullback = simulation(survey()).vjp({"medium.speed": 1.0})
    late = run["line"].u.fillna(0).where(run["line"].time > 0.5, 0)
    shuffled = late.sel(time=slice(0.5, None)).isel(shot=[2, 0, 1], time=slice(None, None, -1)).T
    assert pullback({"line.u": shuffled}) == pullback({"line.u": late.values})
    with pytest.raises(InputError, match="labels along shot that the output lacks"):
        pullback({"line.u": late.assign_coords(shot=[0, 1, 2])})


def survey(**tables):
    gather = {"kind": "gather", "receivers": [[0.3, 0.1], [0.5, 0.1], [0.0, 0.13]], "relative": True, "every": 0.03}
    shots = {"shots": [[0.2, 0.1], [0.4, 0.11], [0.6, 0.1]], "signal": ricker(2.5)}
    return pond(source={}, survey=shots, monitor={"line": gather}) | tables


def test_a_survey_s_gradient_is_the_sum_of_its_shots_whatever_its_ensemble(anywhere, monkeypatch):
    sim = simulation(survey(), anywhere.device)
    values = {"medium.speed": rough(sim, 1), "survey.signal": wavelet(sim)}
    assert np.isnan(sim.run()["line"].u[2, :, 2]).all()  # The last shot has fewer receivers.
    assert worst(sim, values, ["line.u"]) < 1e-3
    found = []
    for members in "13":
        monkeypatch.setenv("UNDULA_TEST_MEMBERS", members)
        found.append(gradient(simulation(survey(), anywhere.device), values, ["line.u"])[0])
    assert distance(*found) == 0


def all_gradients(device, communicator=None):
    found = {}
    for storage in ("band", "every_step"):
        for name, case in {"one": lossy(sides="mixed"), "survey": survey()}.items():
            sim = simulation(case, device, "single", communicator, gradient_storage=storage, gradient_memory=0)
            values = medium_of(sim) | {"source.shot.signal": wavelet(sim), "initial.u": 0.0 * bump(sim)}
            values = values if name == "one" else {"medium.speed": rough(sim, 1), "survey.signal.frequency": 2.5}
            found |= {f"{storage} {name} {key}": each for key, each in gradient(sim, values, ["line.u"])[0].items()}
    return found


@pytest.mark.parametrize("ranks", [2, 3])
def test_any_rank_count_gives_the_same_bits(anywhere, ranks):
    assert_same_on_ranks(all_gradients, anywhere.device, ranks)


@pytest.mark.parametrize(
    ("key", "why"),
    [
        ("monitor.line.points", "it changes monitor.line.points"),
        ("time.end", "time.end"),
        ("scheme.order", "it cannot move"),
        ("source.shot.signal", "only a table or an array"),
        ("source.shot.kind", "it is no number"),
        ("medium.nothing", "the input does not have it"),
        ("medium.frequency", "it changes medium.frequency"),
    ],
)
def test_a_key_that_has_no_gradient_is_refused_by_name(key, why):
    with pytest.raises(InputError, match=f"{key}: there is no gradient by this key: .*{why}"):
        simulation(lossy()).vjp(by=[key])


def test_arrays_that_the_nodes_do_not_follow_linearly_are_refused():
    sim = simulation(pond())
    with pytest.raises(InputError, match="smoothing = false"):
        sim.vjp({"medium.speed": {"file": np.ones((49, 65)), "spacing": 1 / 64}})
    with pytest.raises(InputError, match="put it on a node"):
        sim.vjp({"medium.density": rough(sim, 2, 0.2)})


def test_an_output_that_has_no_gradient_or_a_bad_cotangent_is_refused_by_name():
    case = pond()
    case["monitor"] |= {"peak": {"kind": "envelope"}, "last": {"kind": "snapshot"}}
    _, pullback = simulation(case).vjp({"medium.speed": 1.0})
    for cotangent, why in [
        ({"last.u": 1}, "last.u: this output cannot be differentiated"),
        ({"energy": 1}, "energy: this result cannot be differentiated"),
        ({"line.v": 1}, "no output 'line.v'"),
        ({"line.u": np.ones(3)}, "its cotangent has shape"),
        ({"line.u": np.nan}, "not finite"),
    ]:
        with pytest.raises(InputError, match=why):
            pullback(cotangent)
    assert pullback({"line.u": 0, "last.u": 0}) == {"medium.speed": 0}
    assert pullback({"line.u": 1})["medium.speed"] != 0
