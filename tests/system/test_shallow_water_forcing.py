"""Rain, inflows, infiltration, boundaries and the monitors of the shallow-water solver."""

import h5py
import numpy as np
import pytest
from scipy.optimize import brentq

from harness import probe, rain, snapshot, water, write_ascii_grid

G = 9.81
DOUBLE = {"precision": "double"}
LAST = {"last": snapshot()}


def pan(end, **tables):
    """A flat, walled square of 100 m², on which even rain stays where it falls."""
    return water([10, 10], 10, end, run=DOUBLE, **{"terrain": {"manning": 0}} | tables)


@pytest.mark.parametrize(
    ("unit", "depth"), [("mm/h", 0.006), ("mm/d", 0.00025), ("in/h", 0.1524), ("cm/h", 0.06), ("mm/min", 0.36)]
)
def test_rain_has_its_unit(undula, unit, depth):
    assert undula.run(pan(360, source={"a": rain(60, unit=unit)})).results["stored"] == pytest.approx(100 * depth)


@pytest.mark.parametrize(("interpolation", "millimetres"), [("step", 12 / 6 + 60 / 12), ("linear", 36 / 6 + 30 / 12)])
def test_a_hyetograph_gives_its_whole_volume(anywhere, interpolation, millimetres):
    (anywhere.directory / "storm.csv").write_text("time (min),rain\n5,12\n15,60\n20,0\n")
    series = {"file": "storm.csv", "time_unit": "min", "interpolation": interpolation, "outside": "zero"}
    ledger = anywhere.run(pan(1500, source={"a": rain(series)})).results
    assert [ledger["rain"], ledger["stored"]] == pytest.approx([millimetres / 10] * 2, rel=1e-12)


@pytest.mark.parametrize(("interpolation", "weights"), [("step", [100, 200, 0]), ("linear", [50, 150, 100])])
@pytest.mark.parametrize("form", ["list", "file"])
def test_a_stack_of_rain_maps_falls_where_and_when_it_should(anywhere, form, interpolation, weights):

    maps = np.random.default_rng(1).uniform(0, 1e-3, (3, 10, 10))
    np.save(anywhere.directory / "stack.npy", maps)
    files = [{"file": write_ascii_grid(anywhere.directory / f"{n}.asc", each)} for n, each in enumerate(maps)]
    storm = {
        "kind": "rain",
        "unit": "mm/s",
        "map": files if form == "list" else {"file": "stack.npy"},
        "times": [10, 110, 310],
        "interpolation": interpolation,
        "outside": "zero",
    }
    # Each cell is a pond of its own, between ridges of masked cells.
    bed = np.where((np.indices((10, 10)) % 2).any(axis=0), np.nan, 0)
    terrain = {"bed": {"file": write_ascii_grid(anywhere.directory / "bed.asc", bed)}, "manning": 0}
    result = anywhere.run(pan(400, source={"a": storm}, terrain=terrain, monitor=LAST))
    expected = np.where(np.isnan(bed), 0, np.tensordot(weights, maps, 1) / 1000)
    assert result.read("last", "depth")[-1] == pytest.approx(expected, rel=1e-9)
    assert result.results["rain"] == pytest.approx(expected.sum(), rel=1e-12)


@pytest.mark.parametrize("place", [{"position": [5, 5]}, {"center": [3, 3], "radius": 2.5}])
def test_a_hydrograph_gives_its_whole_volume(anywhere, place):
    (anywhere.directory / "flow.txt").write_text("0 0\n3 0\n3.5 4\n9 0\n12 0\n")
    ledger = anywhere.run(pan(12, source={"a": {"kind": "inflow", "discharge": {"file": "flow.txt"}} | place})).results
    assert [ledger["in"], ledger["stored"]] == pytest.approx([12, 12], rel=1e-12)


@pytest.mark.parametrize(("formula", "seconds"), [("(t >= 4321) * (t < 4321.25)", 0.25), ("mod(t, 1000) < 70", 700)])
def test_a_formula_that_jumps_gives_its_whole_volume(anywhere, formula, seconds):
    source = {"a": rain(f"36 * ({formula})"), "b": {"kind": "inflow", "position": [5, 5], "discharge": formula}}
    boundary = {"x_upper": {"kind": "discharge", "value": f"2 * ({formula})"}}
    case = water([2000, 2000], 4, 10_000, run=DOUBLE, terrain={"manning": 0.04}, source=source, boundary=boundary)
    ledger = anywhere.run(case).results
    assert [ledger["rain"], ledger["in"]] == pytest.approx([40 * seconds, 3 * seconds], rel=1e-9)


@pytest.mark.parametrize("width", [3, 20, 100])
def test_a_brief_smooth_pulse_gives_its_whole_volume(anywhere, width):
    formula = f"exp(-((t - 8765) / {width})^2)"
    source = {"a": rain(f"36 * {formula}"), "b": {"kind": "inflow", "position": [5, 5], "discharge": formula}}
    ledger = anywhere.run(water([2000, 2000], 4, 10_000, terrain={"manning": 0.04}, source=source)).results
    seconds = width * np.sqrt(np.pi)
    assert [ledger["rain"], ledger["in"]] == pytest.approx([40 * seconds, seconds], rel=1e-3)


def test_constant_infiltration_takes_no_more_than_there_is(anywhere):
    result = anywhere.run(
        pan(
            100,
            initial={"depth": 0.03},
            infiltration={"rate": 1, "unit": "mm/s"},
            monitor={"gauge": probe([[5, 5]], every=12)},
        )
    )
    assert result.read("gauge", "depth")[:, 0] == pytest.approx([0.03, 0.018, 0.006] + [0] * 6)
    assert result.results["infiltrated"] == pytest.approx(3, rel=1e-12)
    assert result.results["stored"] == 0


def test_rain_that_the_ground_can_take_never_runs_off(undula):
    tables = {"terrain": {"bed": "-x / 5", "manning": 0.03}, "boundary": {"all": "open"}, "source": {"a": rain(20)}}
    ledger = undula.run(pan(60, infiltration={"rate": 25, "unit": "mm/h"}, **tables)).results
    assert [ledger["out"], ledger["stored"]] == [0, 0]
    assert ledger["infiltrated"] == pytest.approx(ledger["rain"], rel=1e-12)


def test_ponded_infiltration_follows_green_and_ampt(anywhere):
    soil = {"rate": 36, "unit": "mm/h", "suction": 0.11, "moisture_deficit": 0.3}
    result = anywhere.run(pan(600, initial={"depth": 0.1}, infiltration=soil))
    exact = brentq(lambda f: f - 0.033 * np.log1p(f / 0.033) - 1e-5 * 600, 0, 1)
    assert result.results["infiltrated"] == pytest.approx(100 * exact, rel=1e-4)


def test_a_discharge_keeps_to_its_channel_and_leaves_at_normal_depth(anywhere):
    boundary = {"x_lower": {"kind": "discharge", "value": 30}, "x_upper": {"kind": "normal_depth", "slope": 0.002}}
    lines = {
        "straight": [[200, 0], [200, 60]],
        "bent": [[100, -9], [310, 25], [150, 32.5], [302.5, 82.5]],
        "back": [[50, 60], [70, 0]],
    }
    monitor = LAST | {name: {"kind": "discharge", "line": line, "every": 500} for name, line in lines.items()}
    case = water(
        [400, 60],
        [40, 12],
        2500,
        terrain={"bed": "5 * (abs(y - 30) > 15) - x / 500", "manning": 0.03},
        boundary=boundary,
        monitor=monitor,
    )
    result = anywhere.run(case)
    depth = result.read("last", "depth")[-1]
    assert depth[3:9] == pytest.approx((0.03 / np.sqrt(0.002)) ** 0.6, rel=1e-3)
    assert depth[:3].max() == depth[9:].max() == 0
    assert [result.read(name, "discharge")[-1] for name in lines] == pytest.approx([30, 30, -30], rel=1e-3)
    assert result.results["in"] == pytest.approx(30 * 2500, rel=1e-6)


def test_a_stretch_opens_only_the_faces_along_its_line(undula):
    gate = {"kind": "discharge", "value": 0.3, "line": [[0, 0], [0, 3]]}
    result = undula.run(pan(0.01, boundary={"stretch": {"gate": gate}}, monitor=LAST))
    depth = result.read("last", "depth")[-1]
    assert depth[:3, 0] == pytest.approx(1e-3, rel=0.02)
    assert depth[4:].max() == 0
    assert result.results["in"] == pytest.approx(0.003)


@pytest.mark.parametrize("edge", ["open", {"kind": "normal_depth", "slope": 0.05}, {"kind": "level", "value": -9}])
def test_a_clipped_catchment_drains_over_its_nodata_edge(undula, edge):
    x, y = np.meshgrid(np.arange(30) - 14.5, np.arange(30) - 14.5)
    bed = np.where(np.hypot(x, y) < 13, -0.05 * np.hypot(x, y), np.nan)
    terrain = {"bed": {"file": write_ascii_grid(undula.directory / "cone.asc", bed)}, "manning": 0.03}
    case = water([30, 30], 30, 200, terrain=terrain, source={"a": rain(100)}, boundary={"all": "open"})
    closed, drained = undula.run(case, "boundary.nodata=wall"), undula.run(case | {"boundary": {"nodata": edge}})
    assert closed.results["out"] == 0
    assert "boundary.nodata" in closed.summary["warnings"][0]
    assert closed.results["rain"] == pytest.approx(np.isfinite(bed).sum() * 200 * 0.1 / 3600)
    out, fallen = (np.diff(drained.read("diagnostics", name))[-1] for name in ("out", "rain"))
    assert out == pytest.approx(fallen, rel=0.01)
    assert drained.results["in"] == 0


def test_a_wave_leaves_through_an_open_side(undula):
    initial = {"depth": "1 + 0.05 * exp(-(x - 50)^2 / 25)"}
    result = undula.run(water([100], 400, 30, initial=initial, boundary={"all": "open"}, monitor=LAST))
    assert np.abs(result.read("last", "depth")[-1] - 1).max() < 1e-3


def test_a_level_floods_a_dry_plain_at_critical_flow(undula):
    result = undula.run(water([100], 400, 5, boundary={"x_lower": {"kind": "level", "value": 1}}))
    assert result.results["in"] == pytest.approx(5 * np.sqrt(G), rel=0.01)


def test_snapshots_land_on_their_times_and_probes_move_no_step(undula):
    case = water([10], 50, 1, initial={"depth": "1 + (x < 5)"}, monitor={"movie": snapshot(every=0.3)})
    alone = undula.run(case)
    probed = undula.run(
        case, "monitor.each={kind='probe', points=[[5.1]]}", "monitor.some={kind='probe', points=[[5.1]], every=0.1}"
    )
    assert alone.read("movie", "time") == pytest.approx([0, 0.3, 0.6, 0.9], rel=1e-15)
    assert np.array_equal(alone.read("movie", "depth"), probed.read("movie", "depth"))
    times, depths = probed.read("each", "time"), probed.read("each", "depth")[:, 0]
    assert [len(times), times[-1]] == [probed.summary["steps"] + 1, 1]
    assert probed.read("some", "depth")[:, 0] == pytest.approx(np.interp(np.arange(11) / 10, times, depths), rel=1e-12)
    assert probed.read("some", "depth")[::3, 0] == pytest.approx(alone.read("movie", "depth")[:, 25], rel=1e-12)


def test_an_envelope_holds_the_peaks_of_every_step(anywhere):
    monitor = {"flood": {"kind": "envelope", "wet_depth": 0.05}, "gauge": probe([[12.25, 2.25]])}
    result = anywhere.run(
        water([40, 4], [80, 8], 3, terrain={"bed": "x / 50"}, initial={"depth": "x < 5"}, monitor=monitor),
        "time.start=1",
        "time.end=4",
    )
    depth, speed, level = (result.read("gauge", name)[:, 0] for name in ("depth", "speed", "level"))
    wet = depth >= 0.05
    with h5py.File(result.folder / "flood.h5") as file:
        found = [file[name][4, 24] for name in ("max_depth", "max_level", "max_speed", "max_hazard", "arrival_time")]
        assert np.isnan(file["max_depth"][:, -1]).all()
        assert np.isnan(file["arrival_time"][0, 9])
        assert file["max_depth"][0, 9] == 1
        assert result.results["flood"]["wet_area"] == np.isfinite(file["max_depth"]).sum() / 4
    expected = [
        depth.max(),
        level.max(),
        speed[wet].max(),
        (depth * speed)[wet].max(),
        result.read("gauge", "time")[wet][0],
    ]
    assert found == pytest.approx(expected, rel=1e-5)


def test_a_wave_arrives_at_sea_when_the_level_first_rises(anywhere):
    side = {"x_lower": {"kind": "wave", "value": "0.2 * (t > 30)"}}
    monitor = {"flood": {"kind": "envelope", "wet_depth": 0.1}}
    case = water([5000], 250, 230, terrain={"bed": -40}, initial={"level": 0}, boundary=side, monitor=monitor)
    result = anywhere.run(case)
    x, arrival = result.read("flood", "x"), result.read("flood", "arrival_time")
    assert arrival[x < 3800] == pytest.approx(30 + x[x < 3800] / np.sqrt(G * 40), abs=1.5)
    assert np.isnan(arrival[x > 4100]).all()
    assert result.read("flood", "max_level")[x > 4500] == pytest.approx(0, abs=1e-4)


def test_nothing_arrives_in_a_still_ocean(anywhere):
    tables = {"terrain": {"bed": "-6000 + 2500 * sin(x / 4300) * cos(y / 5100)"}, "initial": {"level": 0}}
    result = anywhere.run(
        water([50e3, 50e3], 20, 3600, monitor={"flood": {"kind": "envelope"}}, **tables), "run.precision=single"
    )
    assert np.isnan(result.read("flood", "arrival_time")).all()


def test_the_cell_that_limits_the_step_is_reported(anywhere):
    result = anywhere.run(pan(5, terrain={"bed": "-3 * (floor(x) == 7 and floor(y) == 2)"}, initial={"level": 1}))
    assert [result.results["limiting_x"], result.results["limiting_y"]] == [7.5, 2.5]
    assert result.results["stable_step"] == pytest.approx(0.45 / (2 * np.sqrt(4 * G)))
    assert result.summary["step"] == pytest.approx(result.results["stable_step"], rel=0.02)
    assert anywhere.run(pan(5, initial={"level": 1}), "time.step=0.01").summary["steps"] == 500


def test_a_step_that_collapses_ends_the_run(anywhere):
    result = anywhere.run(pan(100, initial={"depth": 1, "velocity_x": "1e14 * (x > 9 and y < 1)"}), status=3)
    assert "collapsed" in result.errors[0]
    assert "x = 9.5, y = 0.5" in result.errors[0]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["terrain.manning=-0.01"], "terrain.manning: expected a finite number that is not negative"),
        (["terrain.manning=42"], "land-use code"),
        (["terrain.manning=1 + floor(x / 2)"], "land-use code"),
        (["terrain.manning=21 * (x > 5)"], "land-use code"),
        (["region=[{center=[1,1], radius=2, manning=23}]"], "at most 10"),
        (["terrain={bed=0}", "source.a={kind='rain', rate=5, unit='mm/h'}"], "manning: this key is needed with rain"),
        (["source.a={kind='rain', rate='sin(1e7 * t) > 0', unit='mm/h'}"], "jumps more than"),
        (["initial.depth=x-5"], "initial.depth: expected a finite number that is not negative"),
        (
            ["source.a={kind='rain', rate=5}"],
            'needs a unit, such as "mm/h"',
        ),
        (["source.a={kind='rain', rate='5-t', unit='mm/h'}"], "may not be negative"),
        (["source.a={kind='rain', map=[1,2], times=[5,2], unit='mm/h'}"], "times must rise"),
        (["source.a={kind='rain', map=[1,2], times=[0,2], unit='mm/h'}"], "would continue the stack"),
        (["source.a={kind='rain', map=[1,2], unit='mm/h'}"], "2 maps and 0 times"),
        (["source.a={kind='inflow', position=[11,1], discharge=1}"], "outside the mesh"),
        (["source.a={kind='inflow', center=[1,1], radius=0.1, discharge=1}"], "covers the centre of no cell"),
        (["boundary.x_lower={kind='level', value='log(5-t)'}"], "NaN or infinite"),
        (["boundary.x_lower={kind='level', value={file='back.csv'}}"], "line 3: times must rise"),
        (["boundary.x_lower={kind='normal_depth', slope=0.01}"], "needs friction"),
        (["boundary.x_lower=periodic"], "only one end of x is periodic"),
        (["boundary.stretch.a={kind='open', line=[[5,3],[5,7]]}"], "no face"),
        (["monitor.a={kind='discharge', line=[[20,0],[20,10]]}"], "follows no face"),
        (["infiltration={rate=1, unit='mm/h', suction=0.1}"], "both suction and moisture_deficit"),
        (["region=[{center=[1,1], radius=2}]"], "does nothing"),
        (["time.courant=0.6"], "at most 0.5"),
        (["mesh.cells=10000000"], "too many for memory"),
    ],
)
def test_a_fault_is_named(undula, words, message):
    (undula.directory / "back.csv").write_text("0,1\n20,1\n15,1\n")
    assert message in undula.refuse(pan(10), *words)


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_line_along_a_boundary_gives_its_hydrograph(anywhere, ranks):
    bed = np.tile(0.1 * np.arange(30.0), (4, 1))
    bed[:, :5] = np.nan
    terrain = {"bed": {"file": write_ascii_grid(anywhere.directory / "bed.asc", bed, size=10)}, "manning": 0.03}
    boundary = {"x_upper": {"kind": "discharge", "value": 8}, "nodata": {"kind": "normal_depth", "slope": 0.01}}
    monitor = {name: {"kind": "discharge", "line": [[x, 40], [x, 0]]} for name, x in [("outlet", 50), ("inlet", 300)]}
    case = {
        "solver": "shallow_water",
        "time": {"end": 900},
        "terrain": terrain,
        "boundary": boundary,
        "monitor": monitor,
    }
    result = anywhere.run(case, ranks=ranks)
    outflow = result.read("outlet", "discharge")
    assert result.read("inlet", "discharge") == pytest.approx(8, rel=1e-6)
    assert outflow[-1] == pytest.approx(8, rel=1e-4)
    assert np.trapezoid(outflow, result.read("outlet", "time")) == pytest.approx(result.results["out"], rel=1e-3)


def test_a_gauge_beside_a_wall_reads_the_water(anywhere):
    gauges = {"gauges": probe([[4.9, 5.5], [7, 5]], fields="level")}
    case = pan(1, initial={"level": 1}, region=[{"lower": [5, 0], "upper": [10, 10], "raise": 10}], monitor=gauges)
    assert anywhere.run(case).read("gauges", "level")[-1] == pytest.approx([1, 10])


def test_a_resampled_slope_runs_on_to_the_edge(undula):
    path = write_ascii_grid(undula.directory / "bed.asc", np.tile(np.arange(6) + 0.5, (4, 1)))
    case = {"solver": "shallow_water", "time": {"end": 0}, "terrain": {"bed": {"file": path}}, "monitor": LAST}
    result = undula.run(case, "terrain.manning=0", "mesh.spacing=0.25")
    assert result.read("last", "bed")[0, 0] == pytest.approx(result.read("last", "x"))
