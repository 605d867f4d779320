"""Shallow water against closed forms (after SWASHES, Delestre et al. 2013) and measurements. -s shows the figures."""

import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid
from scipy.optimize import brentq

from harness import DATA, ROOT, observed_orders, rain, snapshot, water

G = 9.81
INPUTS = ROOT / "inputs"
DOUBLE = {"precision": "double"}
BUMP = "max(0, 0.2 - 0.05 * (x - 10)^2)"
LAST = {"last": snapshot()}


def centres(length, cells):
    return (np.arange(cells) + 0.5) * length / cells


def depth_error(result, exact):
    return np.abs(result.read("last", "depth")[-1] - exact).sum() / exact.sum()


def judge(name, runner, sizes, errors, listed, order=None):
    """`listed` are the errors of a prototype of the scheme with exact ghost cells."""
    sizes = sizes[: len(errors)]
    orders = observed_orders(sizes, errors)
    print(f"figure: {name} at {sizes}, {runner.device}: {np.array(errors)}, orders {orders}")
    assert np.all(np.array(errors) <= 1.5 * np.array(listed[: len(errors)]))
    assert order is None or orders.min() >= order


def saved(runner, name, values):
    np.save(runner.directory / name, values)
    return {"file": name}


@pytest.mark.parametrize(
    ("precision", "height", "limit"), [("double", 0, 1e-15), ("single", 0, 1e-7), ("single", 3000, 1e-7)]
)
@pytest.mark.parametrize("axes", [1, 2])
def test_a_lake_with_an_island_stays_at_rest(anywhere, axes, precision, height, limit):
    bed = BUMP if axes == 1 else "max(0, 0.2 - 0.05 * ((x - 10)^2 + (y - 3)^2))"
    case = water([25, 6][:axes], [200, 48][:axes], 100 / axes**2, run={"precision": precision}, monitor=LAST)
    sides = {"x_lower": {"kind": "level", "value": height + 0.1}, "x_upper": "open"} if precision == "double" else {}
    result = anywhere.run(
        case | {"terrain": {"bed": f"{height} + {bed}"}, "initial": {"level": height + 0.1}, "boundary": sides}
    )
    discharge = np.hypot(result.read("last", "discharge_x"), result.read("last", "discharge_y")).max()
    print(f"figure: lake, {axes}D, {precision}, at {height} m, {anywhere.device}: {discharge:.1e}")
    assert result.read("last", "depth").min() == 0
    assert discharge < limit


def test_a_dam_break_on_a_dry_bed_follows_ritter(anywhere):
    sizes = [100, 200, 400, 800]
    runs = [
        anywhere.run(INPUTS / "shallow_water/dam_break.toml", f"mesh.cells={n}", "run.precision=double") for n in sizes
    ]
    judge(
        "Ritter",
        anywhere,
        sizes,
        [run.summary["errors"]["depth"]["l1"] for run in runs],
        [7.5e-3, 3.5e-3, 1.7e-3, 8.5e-4],
    )
    assert runs[-1].read("dam", "discharge")[-1] == pytest.approx(8 / 27 * 0.005 * np.sqrt(G * 0.005), rel=1e-2)


def test_a_dam_break_on_a_wet_bed_follows_stoker(anywhere):
    sizes, errors = [100, 200, 400, 800], []
    for n in sizes:
        s = (centres(10, n) - 5) / 6
        fan = (2 * np.sqrt(G * 0.005) - s) ** 2 / (9 * G)
        exact = np.where(s < 0.209963, np.clip(fan, 0.00253936, 0.005), 0.001)
        case = water([10], n, 6, run=DOUBLE, initial={"depth": "where(x < 5, 0.005, 0.001)"}, monitor=LAST)
        errors.append(depth_error(anywhere.run(case), exact))
    judge("Stoker", anywhere, sizes, errors, [6.7e-3, 3.4e-3, 1.8e-3, 8.0e-4])


@pytest.mark.parametrize(("planar", "listed"), [(0, [1.1e-1, 3.1e-2, 7.5e-3]), (1, [8.6e-2, 2.2e-2, 6.6e-3])])
def test_a_moving_shore_follows_thacker(anywhere, full, planar, listed):
    words = [INPUTS / "shallow_water/thacker.toml", f"parameters.planar={planar}", "run.precision=double"]
    sizes = [50, 100, 200][: 2 if planar and not full else 3]
    errors = [anywhere.run(*words, f"mesh.cells={n}").summary["errors"]["depth"]["l1"] for n in sizes]
    judge(f"Thacker, planar {planar}", anywhere, sizes, errors, listed, 1.5)


def depth_at_head(q, head, is_fast):
    critical = (q * q / G) ** (1 / 3)
    if head <= 1.5 * critical:
        return critical
    return brentq(
        lambda h: h + q * q / (2 * G * h * h) - head, *((1e-3, critical) if is_fast else (critical, 10)), xtol=1e-14
    )


def steady_error(runner, length, end, exact, q, outlet_level, **tables):
    """Of a run that starts from the exact state, with a discharge in at one end and a level at the other."""
    case = water([length], len(exact), end, run=DOUBLE, monitor=LAST, **tables)
    case["initial"] = {"depth": saved(runner, "depth.npy", exact), "discharge_x": q[1]}
    case["boundary"] = {
        "x_lower": {"kind": "discharge", "value": q[0]},
        "x_upper": {"kind": "level", "value": outlet_level},
    }
    return depth_error(runner.run(case), exact)


def test_subcritical_flow_over_a_bump_keeps_its_head(anywhere):
    sizes, errors = [100, 200, 400], []
    for n in sizes:
        bed = np.maximum(0, 0.2 - 0.05 * (centres(25, n) - 10) ** 2)
        exact = np.array([depth_at_head(4.42, 2 + 4.42**2 / (8 * G) - z, False) for z in bed])
        errors.append(steady_error(anywhere, 25, 100, exact, (4.42, 4.42), 2, terrain={"bed": BUMP}))
    judge("bump", anywhere, sizes, errors, [1.4e-4, 2.9e-5, 6.7e-6], 1.8)


def test_flow_over_a_bump_jumps_where_its_momentum_matches(anywhere, full):
    sizes, errors = [100, 200, 400, 800], []
    heads = (0.2 + 1.5 * (0.18**2 / G) ** (1 / 3), 0.33 + 0.18**2 / (2 * G * 0.33**2))
    for n in sizes[: 3 + full]:
        places = centres(25, n)
        beds = np.maximum(0, 0.2 - 0.05 * (places - 10) ** 2)
        exact = np.array(
            [
                depth_at_head(0.18, heads[int(x > 11.6656)] - z, 10 < x <= 11.6656)
                for x, z in zip(places, beds, strict=True)
            ]
        )
        errors.append(steady_error(anywhere, 25, 200, exact, (0.18, 0.18), 0.33, terrain={"bed": BUMP}))
    judge("bump with a jump", anywhere, sizes, errors, [3.5e-3, 1.6e-3, 5.9e-4, 3.4e-4])


@pytest.mark.parametrize(
    ("inflow", "supply", "listed"),
    [(2, 0, [3.5e-4, 7.4e-5, 1.7e-5, 3.9e-6]), (1, 1e-3, [4.0e-4, 8.5e-5, 1.9e-5, 4.5e-6])],
)
def test_a_rough_channel_follows_macdonald(anywhere, inflow, supply, listed):
    x = np.linspace(0, 1000, 160_001)
    hump = (4 / G) ** (1 / 3) * np.exp(-16 * (x / 1000 - 0.5) ** 2) / 2
    h, q = (4 / G) ** (1 / 3) + hump, inflow + supply * x
    rise = (
        (q**2 / (G * h**3) - 1) * hump * -0.032 * (x / 1000 - 0.5)
        - 2 * q * supply / (G * h**2)
        - 0.033**2 * q**2 / h ** (10 / 3)
    )
    bed = cumulative_trapezoid(rise, x, initial=0)
    sizes, errors = [50, 100, 200, 400], []
    for n in sizes:
        at = centres(1000, n)
        tables = {
            "terrain": {"bed": saved(anywhere, "bed.npy", np.interp(at, x, bed)), "manning": 0.033},
            "source": {"rain": rain(supply, unit="m/s")},
        }
        errors.append(
            steady_error(
                anywhere,
                1000,
                1500,
                np.interp(at, x, h),
                (inflow, f"{inflow} + {supply} * x"),
                bed[-1] + h[-1],
                **tables,
            )
        )
    judge(f"MacDonald, rain {supply}", anywhere, sizes, errors, listed, 1.8)


@pytest.mark.parametrize(("waviness", "limit"), [(0, 0.01), (0.8, 0.04)])
@pytest.mark.parametrize("axes", [1, 2])
def test_rain_runs_off_a_high_slope_as_a_kinematic_wave(anywhere, axes, waviness, limit):
    bed = f"3200 - 0.2 * (x - {waviness} * 100 / (2 * pi) * sin(2 * pi * x / 100))"
    case = water(
        [1000, 70][:axes],
        [100, 7][:axes],
        4000,
        terrain={"bed": bed, "manning": 0.03},
        boundary={"x_upper": "open"},
        source={"storm": rain(50)},
        monitor=LAST,
    )
    x = centres(1000, 100)
    exact = (0.03 * 50 / 3.6e6 * x / np.sqrt(0.2 * (1 - waviness * np.cos(2 * np.pi * x / 100)))) ** 0.6
    error = depth_error(anywhere.run(case), exact if axes == 1 else np.tile(exact, (7, 1)))
    print(f"figure: slope, {axes}D, waviness {waviness}, {anywhere.device}: {error:.2%}")
    assert error <= limit


@pytest.mark.parametrize("manning", [0, 0.03])
@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize(
    "shape",
    ["50 * (s < 100)", "50 * (abs(s - 101) < 3)", "25 * (s < 100) + 25 * (s < 110)"],
    ids=["cliff", "wall", "ledge"],
)
def test_rain_over_a_drop_gains_no_more_speed_than_its_fall(anywhere, shape, precision, manning):
    for axes, s in [(1, "x"), (2, "0.8 * x + 0.6 * y")][: 1 + (precision == "single")]:
        case = water(
            [200, 100][:axes],
            [40, 20][:axes],
            600,
            parameters={"s": s},
            run={"precision": precision},
            terrain={"bed": shape, "manning": manning},
            source={"storm": rain(50)},
            monitor={"peaks": {"kind": "envelope", "wet_depth": 1e-12}},
        )
        speed = anywhere.run(case).results["peaks"]["max_speed"]
        share = speed / np.sqrt(2 * G * 50)
        print(f"figure: drop {shape}, {axes}D, {precision}, n {manning}, {anywhere.device}: {share:.3f} of free fall")
        assert 0 < share <= 1


def test_light_rain_on_deep_water_is_not_rounded_away(anywhere):
    case = water([200, 200], 10, 3600, initial={"depth": 5}, source={"drizzle": rain(1)}, monitor=LAST)
    result = anywhere.run(case, "terrain.manning=0")
    rise = result.read("last", "level")[-1].astype(float) - 5
    print(f"figure: drizzle, {anywhere.device}: {np.abs(rise / 1e-3 - 1).max():.1e}")
    assert rise == pytest.approx(1e-3, rel=1e-3)


def test_a_smooth_wave_converges_at_second_order_against_finer_levels(undula):
    initial = {
        "level": "1 + 0.05 * sin(2 * pi * x) * cos(2 * pi * y)",
        "velocity_x": 0.3,
        "velocity_y": "0.2 * sin(2 * pi * x)",
    }
    case = water(
        [1, 1],
        [24, 32],
        0.05,
        run=DOUBLE,
        terrain={"bed": "0.1 * cos(2 * pi * (x + y))"},
        initial=initial,
        boundary={"all": "periodic"},
    )
    undula.run(case, "--expect-order", 1.9, command="converge")
    undula.run(case, "--expect-order", 2, "--refine", "time", "--levels", 3, command="converge")


def test_the_monai_tank_matches_its_gauges(anywhere, data, full):
    measured = np.loadtxt(data("monai/output_ch5-7-9.txt"), skiprows=1)[:451, 1:] / 100
    coarser = [] if full or anywhere.device == "gpu" else ["mesh.cells=[196,122]"]
    result = anywhere.run(INPUTS / "validation/monai.toml", f"run.data={DATA}", *coarser)
    levels = result.read("gauges", "level")
    errors, peaks = np.abs(levels - measured).mean(axis=0), levels.max(axis=0) / measured.max(axis=0) - 1
    delays = 0.05 * (levels.argmax(axis=0) - measured.argmax(axis=0))
    print(f"figure: Monai {coarser}, {anywhere.device}: {1e3 * errors} mm, peaks {peaks}, delays {delays}")
    assert errors.max() <= 4e-3
    assert np.abs(peaks).max() <= 0.1
    assert np.abs(delays).max() <= 0.3 + 1e-9


def test_the_malpasset_flood_reaches_the_police_marks(anywhere, data, full):
    if anywhere.device == "cpu" and not full:
        pytest.skip("it takes minutes on the CPU; --full runs it")
    marks = np.loadtxt(data("malpasset/police_survey.csv"), delimiter=",", skiprows=1, usecols=(1, 2, 3))
    result = anywhere.run(INPUTS / "validation/malpasset.toml", f"run.data={DATA}", timeout=3000)
    levels = result.read("flood", "max_level")
    x, y = np.meshgrid(result.read("flood", "x"), result.read("flood", "y"))
    errors = []
    for east, north, observed in marks:
        distances = np.where(np.isnan(levels), np.inf, np.hypot(x - east, y - north))
        assert distances.min() <= 50
        errors.append(levels.flat[distances.argmin()] - observed)
    error, others = np.sqrt(np.mean(np.square(errors))), np.sqrt(np.mean(np.square(errors[1:])))
    print(
        f"figure: Malpasset, {anywhere.device}: RMS {error:.2f} m; first mark {errors[0]:.1f} m, others {others:.2f} m"
    )
    assert error <= 3.5
    assert others <= 2.6
    assert abs(result.results["imbalance"]) < 1e-6 * result.results["stored"]


@pytest.mark.parametrize(("precision", "limit"), [("single", 1e-6), ("double", 1e-11)])
def test_a_storm_on_mountains_loses_no_water_and_draws_none_in(anywhere, data, full, precision, limit):
    data("dem/bigtujunga.tif")
    crop = [] if full or anywhere.device == "gpu" else ["mesh.lower=[380000,3792000]", "mesh.upper=[383000,3795000]"]
    result = anywhere.run(
        INPUTS / "validation/big_tujunga.toml",
        f"run.data={DATA}",
        f"run.precision={precision}",
        "monitor.last={kind='snapshot', fields='depth', every=600}",
        *crop,
    )
    ledger = result.results
    print(f"figure: storm {crop}, {precision}, {anywhere.device}: imbalance {ledger['imbalance'] / ledger['rain']:.1e}")
    assert ledger["rain"] == pytest.approx(0.05 * 900 * result.summary["cells"], rel=1e-7)
    assert abs(ledger["imbalance"]) < limit * ledger["rain"]
    assert result.read("last", "depth").min() >= 0
    assert result.read("last", "depth")[-1].sum(dtype=float) * 900 == pytest.approx(
        ledger["rain"] - ledger["out"], rel=1e-6
    )
    assert ledger["in"] == 0
    assert ledger["out"] > 0
