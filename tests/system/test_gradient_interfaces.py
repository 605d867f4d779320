"""Gradients from the command line, PyTorch and JAX; Born modelling; and recorded gathers."""

import json
import shutil

import h5py
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import segyio
import tomlkit
from test_maxwell_gradients import KEY, design, scatterer
from test_python import notebook  # noqa: F401
from test_wave_gradients import pond, rough, survey

import undula as package
from undula import InputError, Simulation
from undula.gradients import output_of

from gradients import cotangents, noise, simulation
from harness import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::undula.UndulaWarning")
jax.config.update("jax_enable_x64", True)


def field_loss(found, target):
    return (abs(found["near.Ez"] - target) ** 2).sum() + found["out.mean_flux"]


def by_differences(sim, step):
    table = design()[KEY]
    runs = [sim.run({KEY: table | {"file": table["file"] + sign * step}}) for sign in (-1, 1)]
    lower, upper = (
        field_loss({"near.Ez": run["near"].Ez.values, "out.mean_flux": output_of(run, "out.mean_flux").item()}, 1j)
        for run in runs
    )
    return (upper - lower) / 2


@pytest.mark.parametrize("how", ["jax", "jit", "torch"])
def test_a_loss_of_complex_outputs_and_results_is_differentiated_by_either_library(anywhere, how):
    torch = pytest.importorskip("torch") if how == "torch" else None
    sim, table = simulation(scatterer(), anywhere.device), design()[KEY]
    function = getattr(package, "torch" if torch else "jax").function(sim, ["near.Ez", "out.mean_flux", "out.flux"])

    def loss(root):
        return field_loss(function({KEY: table | {"file": root**2}}), 1j)

    root, step = np.sqrt(table["file"]), 1e-5 * abs(noise(table["file"]))
    if torch:
        tensor = torch.tensor(root, requires_grad=True, device="cpu" if anywhere.device == "cpu" else "cuda")
        loss(tensor).backward()
        slope = tensor.grad.cpu().numpy()
    else:
        slope = (jax.jit(jax.grad(loss)) if how == "jit" else jax.grad(loss))(jnp.asarray(root))
    assert np.sum(slope / (2 * root) * step) == pytest.approx(by_differences(sim, step), rel=1e-3)


def test_jax_maps_over_numbers_in_a_list():
    sim = simulation(pond())
    function = package.jax.function(sim, ["line.u"])
    found = jax.vmap(jax.grad(lambda x: function({"source.shot.position": [x, 0.4]})["line.u"].sum()))(
        jnp.array([0.2, 0.3])
    )
    expected = sim.vjp({"source.shot.position": [0.3, 0.4]})[1]({"line.u": 1})["source.shot.position"][0]
    assert found[1] == pytest.approx(expected)
    rows = jax.jacrev(lambda x: function({"source.shot.position": [x, 0.4]})["line.u"].sum(0))(0.3)
    assert rows.sum() == pytest.approx(expected)


@pytest.mark.parametrize("case", [pond(), survey()])
def test_migration_is_the_transpose_of_born_modelling(anywhere, case):
    sim = simulation(case, anywhere.device, gradient_storage="every_step")
    values, reflectivity = {"medium.speed": rough(sim, 1)}, noise(np.zeros(sim.shape))
    scattered = sim.jvp(values, {"medium.speed": reflectivity}, ["line.u"])["line.u"]
    run, migrate = sim.vjp(values)
    weights = cotangents(run, ["line.u"])
    image = migrate(weights)["medium.speed"]
    assert np.sum(image * reflectivity) == pytest.approx(np.nansum(scattered * weights["line.u"]), rel=1e-6)


def test_born_modelling_gives_a_thin_layer_s_echo_in_single_precision_at_the_highest_speed():
    """A change δc of c = 1 over a depth h sends back -h δc times the rate of the wave that arrives."""
    case = pond(cells=(64,), time={"end": 3}, boundary={"all": "pml"}, medium={"speed": 1})
    case["mesh"]["cells"], case["source"]["shot"]["position"] = [256], [0.25]
    case["monitor"]["line"] = {"kind": "probe", "points": [[0.25], [1.75]]}
    sim = simulation(case, precision="single")
    values = {"medium.speed": np.ones(sim.shape, np.float32)}
    echo = sim.jvp(values, {"medium.speed": (sim.coords["x"] == 1) * 1.0}, ["line.u"])["line.u"][:, 0]
    expected = sim.run()["line"].u[:, 1].differentiate("time") / 128
    assert np.linalg.norm(echo.values - expected.values) < 0.01 * np.linalg.norm(expected)
    with pytest.raises(InputError, match=r"medium\.density: a tangent needs"):
        sim.jvp(values, {"medium.density": 1}, ["line.u"])


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_command_differentiates_a_result_by_numbers_and_fields(undula, ranks):
    table = design()[KEY]
    np.save("design.npy", table["file"])
    case = scatterer(parameters={"half": 0.27}, run={"precision": "double"})
    case["object"][0]["upper"] = [0.3, "half"]
    case["material"]["design"]["permittivity"] = table | {"file": "design.npy"}
    with open("case.toml", "w") as file:
        tomlkit.dump(case, file)
    words = ["gradient", "case.toml", "--of", "out.mean_flux", "--by", f"half,{KEY}", "--output", "found"]
    undula.call(*words, ranks=ranks)
    expected = Simulation("case.toml").vjp(by=["half", KEY])[1]({"out.mean_flux": 1})
    with open("found/summary.json") as file:
        assert json.load(file)["gradients"]["half"] == expected["half"] != 0
    with h5py.File("found/gradient.h5") as file:
        assert (file[KEY][...] == expected[KEY]).all()


def test_shallow_water_points_to_ensembles():
    with pytest.raises(InputError, match="sweep"):
        Simulation(ROOT / "inputs/shallow_water/dam_break.toml").vjp(by=["depth"])


@pytest.fixture
def recorded(undula):
    return undula.run(survey(run={"precision": "single"})).folder / "line.sgy"


def test_recorded_gathers_load_with_the_geometry_that_models_them(recorded):
    gathers = package.seismic.Gathers(recorded)
    bare = pond(source={}, monitor={}, survey={"signal": survey()["survey"]["signal"]})
    modelled = Simulation(bare, gathers.keys()).run()["line"].u
    assert modelled.dims == gathers.u.dims and np.isnan(gathers.u[2, :, 2]).all()
    assert modelled.values == pytest.approx(gathers.u.values, abs=1e-4 * float(gathers.u.max()), nan_ok=True)


def test_gathers_as_others_write_them(recorded, tmp_path):
    expected = package.seismic.Gathers(recorded)
    with segyio.open(shutil.copy(recorded, tmp_path / "field.sgy"), "r+", ignore_geometry=True) as file:
        file.bin[segyio.BinField.MeasurementSystem] = 2
        for n in range(file.tracecount):
            file.header[n] = {segyio.su.fldr: 0, segyio.su.delrt: 60, segyio.su.trid: 2 if n == 1 else 1}
    found = package.seismic.Gathers(tmp_path / "field.sgy")
    assert found.geometry.x.values == pytest.approx(0.3048 * expected.geometry.x.values)
    assert np.isnan(found.u[:, :2]).all() and np.isnan(found.u[0, :, 1]).all()
    assert (found.u[1, 2:].values == expected.u[1].values).all()
    (tmp_path / "short.sgy").write_bytes(recorded.read_bytes()[:4000])
    with pytest.raises(InputError, match="cannot read"):
        package.seismic.Gathers(tmp_path / "short.sgy")
