"""Everyday jobs on ordinary meshes, with default settings, against the answers of hydraulics handbooks."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from harness import probe, snapshot, water

G = 9.81


def test_a_lake_backs_a_river_up_along_its_gradually_varied_profile(undula):
    sides = {"x_lower": {"kind": "discharge", "value": 3}, "x_upper": {"kind": "level", "value": 4}}
    terrain = {"bed": "0.001 * (4000 - x)", "manning": 0.03}
    result = undula.run(water([4000], 40, 15000, terrain=terrain, boundary=sides, monitor={"last": snapshot()}))

    def rise(_x, h):
        return (0.001 - (0.03 * 3) ** 2 / h ** (10 / 3)) / (1 - 3**2 / (G * h**3))

    exact = solve_ivp(rise, [4000, 0], [4], t_eval=result.read("last", "x")[::-1], rtol=1e-8).y[0, ::-1]
    assert result.read("last", "depth")[-1] == pytest.approx(exact, rel=0.005)


def test_a_pond_routes_a_flood_over_its_spillway_as_a_level_pool(undula):
    """The spillway is a notch, 10 m wide and one cell long, in the dam of a pond of 5000 m²."""
    case = water(
        [130, 50],
        [26, 10],
        1200,
        terrain={"manning": 0.02},
        region=[
            {"lower": [100, 0], "upper": [105, 50], "raise": 5},
            {"lower": [100, 20], "upper": [105, 30], "raise": -3},
        ],
        initial={"level": "2 * (x < 100)"},
        boundary={"x_lower": {"kind": "discharge", "value": "12 * exp(-((t - 500) / 200)^2)"}, "x_upper": "open"},
        monitor={"pond": probe([[50, 25]], fields="level", every=10)},
    )
    result = undula.run(case)

    def rise(t, head):
        return (12 * np.exp(-(((t - 500) / 200) ** 2)) - 10 * np.sqrt(G) * (2 / 3 * head) ** 1.5) / 5000

    exact = solve_ivp(rise, [0, 1200], [0], t_eval=result.read("pond", "time"), max_step=10).y[0]
    assert result.read("pond", "level")[:, 0] - 2 == pytest.approx(exact, abs=0.04 * exact.max())


def test_a_shelf_passes_and_reflects_a_tsunami_as_lamb_found(undula):
    sides = {"x_lower": {"kind": "wave", "value": "0.5 * exp(-((t - 900) / 300)^2)"}, "x_upper": "open"}
    gauges = {"gauges": probe([[1e3], [215e3]], fields="level", every=10)}
    terrain = {"bed": "where(x < 200e3, -2000, -125)"}
    result = undula.run(
        water([230e3], 460, 4600, terrain=terrain, initial={"level": 0}, boundary=sides, monitor=gauges)
    )
    later = result.read("gauges", "level")[result.read("gauges", "time") > 2000]
    assert later.max(axis=0) == pytest.approx([0.5 * 3 / 5, 0.5 * 8 / 5], rel=0.02)


def test_a_solitary_wave_runs_up_a_beach_by_synolakis_law(undula):
    height, cotangent = 0.0185 * 10, 19.85
    wave = f"{height} / cosh(sqrt(0.75 * 0.0185) * (x - 300) / 10)^2"
    case = water(
        [720],
        720,
        70,
        terrain={"bed": f"max(-10, (x - 485) / {cotangent} - 10)"},
        initial={"level": wave, "velocity_x": f"sqrt(9.81 / 10) * {wave}"},
        boundary={"x_lower": "open"},
        monitor={"flood": {"kind": "envelope"}},
    )
    run_up = np.nanmax(undula.run(case).read("flood", "max_level"))
    assert run_up == pytest.approx(10 * 2.831 * np.sqrt(cotangent) * 0.0185**1.25, rel=0.07)


def test_a_tide_grows_toward_the_head_of_a_bay_as_a_standing_wave(undula):
    period, length, depth = 44712, 80e3, 20
    tide = {"kind": "level", "value": f"0.05 * sin(2 * pi * t / {period}) * (1 + erf(t / {period} - 2.5)) / 2"}
    gauge = {"head": probe([[length]], fields="level", every=period / 100)}
    case = water([length], 20, 6 * period, terrain={"bed": -depth}, initial={"level": 0}, monitor=gauge)
    level = undula.run(case | {"boundary": {"x_lower": tide}}).read("head", "level")[-100:]
    assert np.ptp(level) / 2 == pytest.approx(0.05 / np.cos(2 * np.pi / period * length / np.sqrt(G * depth)), rel=0.01)
