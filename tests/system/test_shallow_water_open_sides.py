"""Open and wave sides, against rest, Manning's formula, linear waves and meshes so large that no side is felt."""

import numpy as np
import pytest

from harness import probe, rain, snapshot, water, write_ascii_grid

G = 9.81
LAST = {"last": snapshot()}
OPEN = {"all": "open"}
SEA_FLOOR = "-800 + 500 * sin(x / 4300 + 1) * cos(y / 5100)"


def last(result, field="level"):
    return result.read("last", field)[-1]


def sea(level, end=36000, bed=SEA_FLOOR):
    tables = {"terrain": {"bed": bed, "manning": 0.025}, "initial": {"level": level}, "boundary": OPEN}
    tables["run"] = {"precision": "single"}
    return water([80e3, 60e3], [32, 24], end, monitor=LAST | {"peaks": {"kind": "envelope"}}, **tables)


@pytest.mark.parametrize(("level", "bed"), [(0, SEA_FLOOR), (1.37, f"{SEA_FLOOR} + 0.012 * x")], ids=["deep", "coast"])
def test_a_still_sea_keeps_its_level_for_ten_hours(anywhere, level, bed):
    result = anywhere.run(sea(level, bed=bed))
    error = np.abs(last(result) - level)[last(result, "bed") < level].max()
    print(f"figure: still sea at {level} m, {anywhere.device}: {error:.1e} m")
    assert error < 1e-3
    assert np.nanmax(result.read("peaks", "max_level")) < level + 1e-3


def test_a_still_ocean_keeps_its_level(anywhere):
    case = sea(1.37, bed="-5000 + 1500 * sin(x / 8600 + 1) * cos(y / 10200)")
    del case["run"]
    result = anywhere.run(case, "mesh={lower=[0, 0], upper=[160e3, 120e3], cells=[16, 12]}")
    error = max(np.abs(levels - 1.37).max() for levels in (last(result), result.read("peaks", "max_level")))
    print(f"figure: still ocean, {anywhere.device}: {error:.1e} m")
    assert error < 1e-6


def test_a_low_tsunami_crosses_an_ocean_whole(anywhere):
    hump = "0.05 * exp(-((x - 115e3) / 42e3)^2)"
    tables = {"terrain": {"bed": -2000}, "initial": {"level": hump, "discharge_x": f"sqrt(9.81 * 2000) * {hump}"}}
    case = water([230e3], 460, 3284, boundary={"x": "periodic"}, monitor=LAST, **tables)
    result = anywhere.run(case)
    assert last(result).max() == pytest.approx(0.05, rel=0.005)
    assert result.summary["precision"] == "double"
    for word in ("run.precision=single", "terrain.bed=-900"):
        assert anywhere.run(case, "time.end=0", word).summary["precision"] == "single"


@pytest.mark.parametrize(
    "distance", ["hypot(x - 35000, y - 30000)", "x - 35000", "x"], ids=["hump", "ridge", "on a side"]
)
def test_a_sea_returns_to_its_level(anywhere, distance):
    error = np.abs(last(anywhere.run(sea(f"exp(-(({distance}) / 8000)^2)", 7200)))).max()
    print(f"figure: sea after a hump of 1 m at {distance}, {anywhere.device}: {error:.1e} m")
    assert error < 1e-3


@pytest.mark.parametrize("height", [0, 1])
def test_a_sea_over_a_jagged_floor_comes_to_rest(anywhere, height):
    np.save(anywhere.directory / "floor.npy", np.random.default_rng(3).uniform(-1000, 30, (24, 32)))
    result = anywhere.run(sea(f"{height} * exp(-(hypot(x - 35000, y - 30000) / 8000)^2)", 18000, {"file": "floor.npy"}))
    error = np.abs(last(result))[last(result, "bed") < 0].max()
    print(f"figure: jagged sea after a hump of {height} m, {anywhere.device}: {error:.1e} m")
    assert error < 1e-3


@pytest.mark.parametrize("height", [1, -1])
def test_crests_and_troughs_leave_alike(undula, height):
    initial = {"level": f"{height} * exp(-((x - 9000) / 1500)^2)"}
    case = water([20e3], 200, 800, terrain={"bed": -50}, initial=initial, boundary=OPEN, monitor=LAST)
    assert np.abs(last(undula.run(case))).max() < 1e-3


def test_a_ring_leaves_as_from_a_larger_mesh(undula):
    gauges = {"gauges": probe([[9e3, 5e3], [8.5e3, 8.5e3], [5e3, 5e3]], fields="level", every=5)}
    initial = {"level": "exp(-(hypot(x - 5000, y - 5000) / 1000)^2)"}
    case = water([10e3, 10e3], 40, 500, terrain={"bed": -100}, initial=initial, monitor=gauges)
    found = undula.run(case | {"boundary": OPEN}).read("gauges", "level")
    wide = undula.run(case, "mesh={lower=[-8e3, -8e3], upper=[18e3, 18e3], cells=104}").read("gauges", "level")
    error = np.abs(found - wide).max(axis=0) / wide.max(axis=0)
    print(f"figure: echo of a ring, over each gauge's peak: {error}")
    assert np.all(error < [0.015, 0.02, 0.005])


@pytest.mark.parametrize("level", [0, -99], ids=["wet", "dry"])
def test_a_stated_still_level_fills_the_basin(undula, level):
    side = {"x_lower": {"kind": "open", "still_level": 0.2}}
    case = water([1000], 25, 1500, terrain={"bed": -10}, initial={"level": level}, boundary=side, monitor=LAST)
    assert last(undula.run(case)) == pytest.approx(0.2, abs=1e-3)


def test_a_current_runs_through_open_sides(undula):
    initial = {"depth": 2, "velocity_x": 0.5, "velocity_y": "-0.25"}
    result = undula.run(water([100, 100], 10, 200, initial=initial, boundary=OPEN, monitor=LAST))
    assert last(result, "discharge_x") == pytest.approx(1, rel=1e-5)
    assert last(result, "discharge_y") == pytest.approx(-0.5, rel=1e-5)


def noisy_river(runner, spacing, rows, seed, **tables):
    """2 m²/s down 1500 m of a slope of 0.001, whose cells are off by 3 cm RMS."""
    x = np.arange(0.5, 1500 / spacing) * spacing
    bed = 100 - 0.001 * x + np.random.default_rng(seed).normal(0, 0.03, (rows, len(x)))
    np.save(runner.directory / "bed.npy", bed[0] if rows == 1 else bed)
    axes = 1 + (rows > 1)
    inflow = {"kind": "discharge", "value": 2 if rows == 1 else 2 * rows * spacing}
    return water(
        [1500, rows * spacing][:axes],
        [len(x), rows][:axes],
        8000,
        terrain={"bed": {"file": "bed.npy"}, "manning": 0.035},
        boundary={"x_lower": inflow, "x_upper": "open"},
        monitor=LAST,
        **tables,
    )


@pytest.mark.parametrize(("spacing", "rows", "depth"), [(25, 1, 0), (25, 1, 0.5), (25, 1, 3), (5, 1, 0), (25, 6, 0)])
def test_a_river_on_noisy_ground_leaves_at_normal_depth(anywhere, full, spacing, rows, depth):
    normal = (2 * 0.035 / np.sqrt(0.001)) ** 0.6
    for seed in range(8 if full else 1):
        depths = last(anywhere.run(noisy_river(anywhere, spacing, rows, seed, initial={"depth": depth})), "depth")
        error = np.abs(np.atleast_2d(depths).mean(axis=0) / normal - 1)
        outlet = np.abs(depths[..., -200 // spacing :].mean() / normal - 1)
        print(f"figure: river, {spacing} m, {rows} rows, {anywhere.device}: {outlet:.1%}; worst {error.max():.1%}")
        assert error.max() < 0.1


def test_a_winding_valley_leaves_as_from_a_longer_one(undula):
    case = water(
        [800, 400],
        [40, 20],
        3000,
        parameters={"river": "200 + 60 * sin(x / 130)"},
        terrain={"bed": "-0.002 * x + 6 * ((y - river) / 200)^2", "manning": 0.035},
        boundary={"x_lower": {"kind": "discharge", "value": 100}, "all": "open"},
        monitor=LAST,
    )
    found = last(undula.run(case), "depth").max(axis=0)
    longer = last(undula.run(case, "mesh={lower=[0, 0], upper=[1600, 400], spacing=20}"), "depth").max(axis=0)
    assert found == pytest.approx(longer[:40], rel=0.1)


def test_a_flood_on_a_level_plain_spreads_as_on_a_larger_one(undula):
    sides = {"x_lower": {"kind": "discharge", "value": 1}, "x_upper": "open"}
    case = water([500], 20, 5000, terrain={"manning": 0.04}, boundary=sides, monitor=LAST)
    wide = last(undula.run(case, "mesh={lower=[0], upper=[6000], cells=240}"))
    assert wide[-1] == 0
    assert last(undula.run(case)) == pytest.approx(wide[:20], rel=0.1)


def test_a_resumed_run_remembers_the_waves_that_are_leaving(anywhere):
    case = sea("exp(-(hypot(x - 35000, y - 30000) / 8000)^2)", 800) | {"monitor": {"last": snapshot(every=400)}}
    case["run"] = {"checkpoint_every": "1h", "device": anywhere.device}
    whole, part = anywhere.run(case), anywhere.run(case, "time.end=400")
    anywhere.call(anywhere.write(case), "--resume", "--output", part.folder, ranks=2)
    assert np.array_equal(last(part), last(whole))


def test_a_resumed_run_remembers_what_has_spread_over_the_land(anywhere):
    sides = {"x_lower": {"kind": "discharge", "value": 1}, "x_upper": "open"}
    monitor = {"last": snapshot(every=300), "flood": {"kind": "envelope"}}
    case = water([200], 10, 900, terrain={"manning": 0.04}, boundary=sides, monitor=monitor)
    case["run"] = {"checkpoint_every": "1h", "device": anywhere.device}
    whole, part = anywhere.run(case), anywhere.run(case, "time.end=600")
    anywhere.call(anywhere.write(case), "--resume", "--output", part.folder)
    assert part.results == whole.results


def test_land_gives_no_water_and_takes_none_that_runs_along_it(undula):
    tables = {"terrain": {"bed": "0.02 * x", "manning": 0.03}, "source": {"a": rain(80)}, "monitor": LAST}
    case = water([200, 50], [20, 5], 900, boundary=OPEN, **tables)
    result = undula.run(case)
    assert result.results["in"] == 0
    assert last(result, "depth") == pytest.approx(last(undula.run(case, "boundary={x='open'}"), "depth"), rel=1e-3)


def test_a_wave_side_sends_one_wave_in_and_lets_its_echo_out(anywhere):
    side = {"x_upper": {"kind": "wave", "value": "2 + 0.1 * exp(-((t - 200) / 60)^2)"}}
    gauge = {"wall": probe([[25]], fields="level", every=2)}
    case = water([10e3], 200, 2000, terrain={"bed": -60}, initial={"level": 2}, boundary=side, monitor=gauge)
    result = anywhere.run(case)
    expected = 2 + 0.2 * np.exp(-(((result.read("wall", "time") - 200 - 10e3 / np.sqrt(G * 62)) / 60) ** 2))
    assert result.read("wall", "level")[:, 0] == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_wave_that_varies_along_its_side_comes_in_at_its_angle(anywhere, ranks):
    """At 30°, so that two wavelengths span the periodic axis."""
    parameters = {
        "k": "2 * pi / 1000",
        "lag": "t - (x * sqrt(3) + y) / 2 / sqrt(9.81 * 40)",
        "w": "k * sqrt(9.81 * 40)",
    }
    wave = {"kind": "wave", "value": "0.05 * sin(w * lag)"}
    case = water(
        [1000, 2000],
        [40, 40],
        300,
        parameters=parameters,
        terrain={"bed": -40},
        initial={"level": 0},
        boundary={"x_lower": wave, "x_upper": "open", "y": "periodic"},
        exact={"level": wave["value"]},
    )
    error = anywhere.run(case, ranks=ranks).summary["errors"]["level"]["l2"]
    print(f"figure: oblique wave, {anywhere.device}: {error:.1%}")
    assert error < 0.06


def test_a_wave_that_runs_along_open_sides_keeps_its_height(undula):
    sides = {"x_lower": {"kind": "wave", "value": "0.1 * exp(-((t - 100) / 30)^2)"}, "all": "open"}
    gauge = {"far": probe([[4000, 2000]], fields="level", every=2)}
    case = water(
        [5000, 4000], [100, 16], 400, terrain={"bed": -40}, initial={"level": 0}, boundary=sides, monitor=gauge
    )
    found, walled = (undula.run(case, f"boundary.y={y}").read("far", "level").max() for y in ("open", "wall"))
    assert found == pytest.approx(walled, rel=0.01)


def collared(runner, bed, **boundary):
    """A storm on a square of ground that is turned in its raster, and has a hole."""
    x, y = np.meshgrid(*[np.arange(40) * 10 - 195] * 2)
    inside = (np.maximum(np.abs(x + 0.1 * y), np.abs(y - 0.1 * x)) < 175) & (np.hypot(x, y) > 30)
    path = write_ascii_grid(runner.directory / "bed.asc", np.where(inside, bed(x, y), np.nan), size=10)
    return {
        "solver": "shallow_water",
        "time": {"end": 1500},
        "terrain": {"bed": {"file": path}, "manning": 0.03},
        "source": {"storm": rain(60)},
        "boundary": boundary,
    }


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_collar_of_nodata_takes_the_kind_of_its_side(undula, ranks):
    def drained(**boundary):
        result = undula.run(collared(undula, lambda x, y: 0.03 * (x + 0.1 * y), **boundary), ranks=ranks)
        return np.diff(result.read("diagnostics", "out"))[-1] / np.diff(result.read("diagnostics", "rain"))[-1]

    assert drained(x_lower="open") == pytest.approx(1, abs=0.02)
    assert drained(x_upper="open") < 0.01


@pytest.mark.parametrize(("lean", "heading"), [(6, 0), (35, 0), (20, 10), (20, 45)])
def test_runoff_beside_an_oblique_collar_has_the_depth_of_the_kinematic_wave(undula, lean, heading):
    """The ground falls along the edge, or toward it by `heading` degrees. Rows are means over its steps."""
    x, y = np.meshgrid(np.arange(40) * 10 + 5, np.arange(36) * 10 + 5)
    edge, fall = np.radians([lean, lean - heading])
    inward = (y - 30) * np.cos(edge) - x * np.sin(edge)
    bed = np.where(inward > 0, -0.02 * (x * np.cos(fall) + y * np.sin(fall)), np.nan)
    case = {
        "solver": "shallow_water",
        "time": {"end": 1600},
        "terrain": {"bed": {"file": write_ascii_grid(undula.directory / "bed.asc", bed, size=10)}, "manning": 0.03},
        "source": {"storm": rain(60)},
        "boundary": OPEN,
        "monitor": LAST,
    }
    exact = (60 / 3.6e6 * x / np.cos(fall) * 0.03 / np.sqrt(0.02)) ** 0.6
    shares = last(undula.run(case), "depth") / exact
    rows = [shares[(inward // 10 == row) & (x > 150) & (x < 360)].mean() for row in range(3)]
    print(f"figure: runoff beside an edge at {lean}°, heading {heading}°: {np.round(rows, 2)}")
    assert rows == pytest.approx([1, 1, 1], abs=0.15)


def test_a_hole_of_nodata_is_a_wall_unless_named(undula):
    funnel = collared(undula, lambda x, y: 0.03 * np.hypot(x, y), all="open")
    assert undula.run(funnel).results["out"] < 0.01 * undula.run(funnel, "boundary.nodata=open").results["out"]
