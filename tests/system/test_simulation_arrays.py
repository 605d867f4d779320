"""Arrays, series and data files as the values of an `undula.Simulation`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from test_python import notebook  # noqa: F401
from test_simulation import FLOOD, WAVE, WELL, assert_same, on, smooth

import undula
from undula import InputError, Simulation

from harness import point, ricker, water

pytestmark = pytest.mark.filterwarnings("ignore::undula.UndulaWarning")


@pytest.mark.parametrize(
    "change",
    [
        np.asfortranarray,
        lambda a: a[::-1].copy()[::-1],
        lambda a: np.repeat(a, 2, 1)[:, ::2],
        lambda a: a.astype(">f8"),
    ],
)
def test_an_array_may_lie_in_memory_in_any_way(anywhere, change):
    simulation = Simulation(on(anywhere.device, WAVE))
    speed = smooth((37, 49), 1, 1.4)
    assert_same(simulation.run({"medium.speed": change(speed)}), simulation.run({"medium.speed": speed}))


def test_a_labelled_array_is_placed_by_its_coordinates_as_in_a_file():
    coords = {"x": np.linspace(-0.5, 1.5, 21), "y": np.linspace(1, 0, 11)}
    speed = xr.DataArray(smooth((21, 11), 1e-3, 1.4e-3), coords, ("x", "y"), attrs={"units": "km/s"})
    case = on("cpu", WAVE)
    assert_same(Simulation(case).run({"medium.speed": speed}), undula.run(case, {"medium.speed": speed}))


def test_the_arrays_that_it_is_made_with_are_copied():
    speed = smooth((37, 49), 1, 1.4)
    simulation = Simulation(on("cpu", WAVE), {"medium.speed": speed})
    expected = simulation.run({"source.shot.signal": ricker(2)})
    speed[:] = 1
    assert_same(simulation.run({"source.shot.signal": ricker(2)}), expected)


def test_a_data_file_that_changes_between_runs_is_read_again():
    np.save("speed.npy", smooth((37, 49), 1, 1.4))
    Path("signal.csv").write_text("0,0\n0.2,1\n0.8,0\n")
    case = on("cpu", WAVE) | {
        "source": {"shot": point([0.5, 0.4], {"file": "signal.csv"})},
        "time": {"end": 0.8, "step": 0.004},
    }
    simulation = Simulation(case, {"medium.speed": {"file": "speed.npy"}})
    simulation.run()
    for text, lowest in [("0,0\n0.3,1\n0.8,0\n", 1), ("0,0\n0.3,1\n0.8,0\n", 1.1)]:
        Path("signal.csv").write_text(text)
        np.save("speed.npy", smooth((37, 49), lowest, 1.4))
        assert_same(simulation.run(), Simulation(case, {"medium.speed": {"file": "speed.npy"}}).run())


def wavelet(times, frequency=3):
    phase = (np.pi * frequency * (times - 1.5 / frequency)) ** 2
    return (1 - 2 * phase) * np.exp(-phase)


def test_a_signal_may_be_an_array_of_any_interval():
    simulation = Simulation(on("cpu", WAVE), {"time.end": 1.5})
    expected = simulation.run()["line"].u
    times = np.arange(0, 1.6, 0.02)
    for given in (
        wavelet(simulation.times),
        {"file": wavelet(times), "every": 0.02},
        xr.DataArray(wavelet(times), {"time": times}),
        pd.Series(wavelet(times), times),
    ):
        found = simulation.run({"source.shot.signal": given})["line"].u
        assert abs(found - expected).max() < 3e-4 * abs(expected).max()
    with pytest.raises(InputError, match=r"source.shot.signal: it has 80 samples"):
        simulation.run({"source.shot.signal": wavelet(times)})


def test_each_element_of_an_array_may_have_its_own_signal():
    places, times = [[0.3, 0.4], [0.5, 0.4], [0.7, 0.4]], np.arange(0, 0.81, 0.01)
    rows = np.array([wavelet(times, 4), 0 * times, -2 * wavelet(times, 5)])
    case = on("cpu", WAVE) | {"time": {"end": 0.8, "step": 0.004}, "monitor": {"line": WAVE["monitor"]["line"]}}
    together = {"bar": {"kind": "array", "elements": places, "signal": {"file": rows, "every": 0.01}}}
    apart = {f"p{n}": point(places[n], {"file": rows[n], "every": 0.01}) for n in range(3)}
    found, expected = (Simulation(case | {"source": source}).run() for source in (together, apart))
    assert abs(expected["line"].u).max() > 0.01
    xr.testing.assert_equal(found["line"], expected["line"])
    assert_same(found, undula.run(case | {"source": together}))
    turned = xr.DataArray(rows.T, {"time": times}, ("time", "element"))
    again = Simulation(case | {"source": together}).run({"source.bar.signal": turned})
    xr.testing.assert_allclose(again["line"], expected["line"], atol=1e-6)
    with pytest.raises(InputError, match="its signal has 2 rows for 3 elements"):
        Simulation(case | {"source": together}, {"source.bar.signal.file": rows[:2]})


def test_a_hydrograph_may_be_a_series_of_dates():
    start = pd.Timestamp("2021-07-14 06:00")
    flow = pd.Series([0.0, 30, 0], start + pd.to_timedelta([0, 5, 20], "s"))
    case = water([40, 30], [20, 15], 20, source={"spring": {"kind": "inflow", "position": [9, 9], "discharge": flow}})
    case |= {"time": {"start": start, "end": 20}, "terrain": {"bed": 0, "manning": 0.03}}
    assert Simulation(on("cpu", case)).run().summary["results"]["in"] == pytest.approx(300, rel=1e-6)


@pytest.mark.parametrize(
    ("flow", "factor"),
    [
        (pd.Series([0.0, 30, 0], pd.to_timedelta([0, 5.5, 20], "s")), 1),
        (pd.Series([0.0, 30, 0], np.array([0, 5, 20], "timedelta64[s]")), 1),
        (pd.Series([0.0, 30, 0], range(0, 21, 10)), 1),
        ({"file": pd.Series([0.0, 30, 0], [0, 5, 20]), "scale": 2}, 2),
        (xr.DataArray([0.0, 30, 0], {"time": ("time", [0, 5000, 20000], {"units": "ms"})}), 1),
        (xr.DataArray([0.0, 30, 0], {"time": [0, 5, 20]}, attrs={"units": "ft3/s"}), 0.3048**3),
    ],
)
def test_a_hydrograph_keeps_its_times_and_its_units(flow, factor):
    case = water([40, 30], [20, 15], 20, source={"spring": {"kind": "inflow", "position": [9, 9], "discharge": flow}})
    case = on("cpu", case) | {"terrain": {"bed": 0, "manning": 0.03}}
    for run in (Simulation(case).run(), undula.run(case)):
        assert run.summary["results"]["in"] == pytest.approx(300 * factor, rel=1e-6)


def test_rain_whose_units_contradict_the_input_is_refused():
    rate = xr.DataArray([1.0, 2], {"time": [0, 20]}, attrs={"units": "in/h"})
    with pytest.raises(InputError, match=r'unit is "mm/h".*in/h'):
        Simulation(on("cpu", FLOOD), {"source.storm.rate": rate, "source.storm.unit": "mm/h"})


def test_a_results_input_outlasts_changes_to_the_callers_array():
    speed = smooth((37, 49), 0.9, 1.3)
    run = Simulation(on("cpu", WAVE)).run({"medium.speed": speed})
    speed += 0.1
    assert_same(run, undula.run(run.input))


def test_a_potential_and_a_state_may_be_arrays():
    simulation = Simulation(on("cpu", WELL) | {"initial": {"kind": "gaussian"}})
    p, x = np.meshgrid(simulation.coords["p"], simulation.coords["x"], indexing="ij")
    wide = np.linspace(-30, 30, 601)
    state = {"kind": "function", "W": np.exp(-((x - 1.5) ** 2) - p**2)}  # Not normalised.
    run = simulation.run({"initial": state, "system.potential": xr.DataArray(wide**2 / 2, {"x": wide})})
    means = run["means"]
    assert_same(run, undula.run(run.input))
    assert means.x.values == pytest.approx(1.5 * np.cos(means.time.values), abs=1e-3)
