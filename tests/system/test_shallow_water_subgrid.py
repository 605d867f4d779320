"""Cells that are coarser than the terrain store and pass water by the finer bed within them."""

import numpy as np
import pytest
import rasterio
from scipy import ndimage

from harness import DATA, ROOT, probe, rain, snapshot, water, write_ascii_grid

G = 9.81


def on_raster(runner, bed, pixel, spacing, end, manning=0.03, **tables):
    """A mesh that is coarser than its raster, with nothing said of sub-grid terrain."""
    terrain = {"bed": {"file": write_ascii_grid(runner.directory / "bed.asc", bed, size=pixel)}, "manning": manning}
    return {"solver": "shallow_water", "mesh": {"spacing": spacing}, "time": {"end": end}, "terrain": terrain} | tables


def pixels(columns, rows, size=1):
    return np.meshgrid((np.arange(columns) + 0.5) * size, (np.arange(rows) + 0.5) * size)


@pytest.mark.parametrize("degrees", [0, 20, 45])
@pytest.mark.parametrize("cells_wide", [1, 4])
def test_a_channel_at_any_angle_runs_at_mannings_depth(anywhere, cells_wide, degrees):
    slope, width, angle = 0.001, 10 * cells_wide, np.radians(degrees)
    x, y = pixels(1000, 100 + 10 * round(100 * np.tan(angle)))
    along, across = x * np.cos(angle) + (y - 43) * np.sin(angle), (y - 43) * np.cos(angle) - x * np.sin(angle)
    discharge = width * np.sqrt(slope) / 0.03
    sides = {"x_lower": {"kind": "discharge", "value": discharge}, "x_upper": {"kind": "normal_depth", "slope": slope}}
    bed = 3 * (np.abs(across) > width / 2) - slope * along
    result = anywhere.run(
        on_raster(anywhere, bed, 1, 10, 4000, boundary=sides, monitor={"flood": {"kind": "envelope"}})
    )
    depths = result.read("flood", "max_depth")
    middle = (np.abs(across) < width / 2) & (x > 150) & (x < 400)
    print(f"figure: a channel of {cells_wide} cells at {degrees}°: {np.mean(depths[middle]):.4f} of Manning's depth")
    assert ("subgrid_columns" if anywhere.device == "gpu" else "subgrid_tiles") in result.kernels
    assert depths[middle] == pytest.approx(1, abs=0.05)
    assert np.isnan(depths[np.abs(across) > width / 2]).all()


def test_a_compound_channel_carries_the_sum_of_its_parts(undula):
    """One cell holds a smooth channel and a rough floodplain."""
    discharge = np.sqrt(0.001) * (4 * 2.5 ** (5 / 3) / 0.02 + 16 * 0.5 ** (5 / 3) / 0.08)
    case = water(
        [2000, 20],
        [100, 1],
        9000,
        terrain={"bed": "2 - x / 1000", "manning": 0.08, "subgrid": 10},
        region=[{"lower": [-1, 6], "upper": [2001, 10], "raise": -2, "manning": 0.02}],
        boundary={
            "x_lower": {"kind": "discharge", "value": discharge},
            "x_upper": {"kind": "normal_depth", "slope": 0.001},
        },
        monitor={"gauge": probe([[510, 10]], fields="level", every=9000)},
    )
    assert undula.run(case).read("gauge", "level")[-1, 0] + 0.51 == pytest.approx(2.5, rel=0.02)


@pytest.mark.parametrize(("precision", "limit"), [("single", 5e-5), ("double", 1e-12)])
def test_still_water_stays_still_over_rough_ground(undula, precision, limit):
    bed = 800 + np.random.default_rng(3).normal(size=(120, 160)) + 2 * np.sin(pixels(160, 120)[0] / 20)
    bed[40:57, 70:91] = np.nan
    case = on_raster(undula, bed, 1, 4, 600, manning=0, initial={"level": 800.3}, boundary={"all": "open"})
    result = undula.run(case | {"monitor": {"movie": snapshot(every=600)}}, f"run.precision={precision}")
    depth = result.read("movie", "depth")
    assert 0.5 < (depth[0] > 0).mean() < 0.99
    assert np.abs(depth[1] - depth[0]).max() < limit
    assert np.nanmax(result.read("movie", "speed")) < 10 * limit
    assert result.results["stored"] == pytest.approx(np.nansum(np.maximum(800.3 - bed, 0)), rel=0.03)


@pytest.mark.parametrize("degrees", [0, 30, 45])
def test_a_levee_of_one_pixel_survives_resampling(undula, degrees):
    x, y = pixels(160, 96)
    beyond = x - 43 - y * np.tan(np.radians(degrees))
    bed = np.where((beyond > 0) & (beyond <= 1), 2, 0) + 0.02 * np.random.default_rng(5).random(x.shape)
    sides = {"x_lower": {"kind": "level", "value": "1.8 * sin(pi / 2 * min(1, t / 1100))^2"}}
    case = on_raster(undula, bed, 1, 8, 1200, 0.1, boundary=sides, monitor={"flood": {"kind": "envelope"}})
    depths = undula.run(case).read("flood", "max_depth")
    assert np.isnan(depths[beyond > 0]).all()
    assert np.nan_to_num(depths[beyond <= 0]) == pytest.approx(1.8, abs=0.08)


@pytest.mark.parametrize("degrees", [0, 20, 45])
def test_a_levee_within_the_cells_spills_as_a_weir_of_its_true_length(undula, degrees):
    x, y = pixels(240, 96)
    beyond = x - 83 - y * np.tan(np.radians(degrees))
    bed = np.where(beyond > 2, -1, np.where(beyond > 0, 3, 0))
    sides = {"x_lower": {"kind": "level", "value": "3.4"}, "x_upper": {"kind": "level", "value": -0.9}}
    monitor = {"flow": {"kind": "discharge", "line": [[16, 0], [16, 96]], "every": 10}}
    case = on_raster(undula, bed, 1, 8, 900, boundary=sides, monitor=monitor)
    case["initial"] = {"level": f"where(x - 84 - y * {np.tan(np.radians(degrees))} < 0, 3.4, -9)"}
    critical = 96 / np.cos(np.radians(degrees)) * np.sqrt(G) * (2 / 3 * 0.4) ** 1.5
    assert undula.run(case).read("flow", "discharge")[-40:].mean() == pytest.approx(0.95 * critical, rel=0.15)


def test_rain_runs_off_a_steep_slope_as_a_kinematic_wave(undula):
    """A level pool in each cell would store almost nothing."""
    rate, length, slope = 100 / 3.6e6, 400, 0.1
    case = water(
        [length],
        40,
        1500,
        terrain={"bed": f"-{slope} * x", "manning": 0.05, "subgrid": 8},
        boundary={"x_upper": "open"},
        source={"storm": rain(100)},
        monitor={"foot": {"kind": "discharge", "line": [[length]], "every": 50}},
    )
    result = undula.run(case)
    exact = np.minimum(np.sqrt(slope) / 0.05 * (rate * result.read("foot", "time")) ** (5 / 3), rate * length)
    assert result.read("foot", "discharge") == pytest.approx(exact, abs=0.1 * exact.max())


@pytest.mark.parametrize("roughness", [0, 0.05, 0.15])
def test_a_brief_storm_on_a_hillside_peaks_as_it_does_on_the_pixels(undula, roughness):
    """The smooth one falls across both axes, and its film must not gather in the lower side of each cell."""
    x, y = pixels(80, 80, 2)
    noise = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=x.shape), 1 + 13 * roughness)
    bed = -0.04 * x - (0 if roughness else 0.03) * y + roughness * noise / noise.std()
    foot = {"kind": "discharge", "line": [[160, 0], [160, 160]], "every": 20}
    tables = {"boundary": {"x_upper": "open"}, "source": {"storm": rain("60 * (t < 480)")}, "monitor": {"foot": foot}}
    fine, *coarse = (
        undula.run(on_raster(undula, bed, 2, spacing, 800, 0.05, **tables)).results["foot"]["peak_discharge"]
        for spacing in (2, 8, 20)
    )
    print(f"figure: hillside of roughness {roughness}: peaks off by {np.round(np.array(coarse) / fine - 1, 3)}")
    assert coarse == pytest.approx([fine, fine], rel=0.12 if roughness else 0.04)


@pytest.mark.parametrize("degrees", [0, 30, 45])
def test_the_map_of_a_smooth_hillside_shows_its_film_and_no_streams(anywhere, degrees):
    x, y = pixels(160, 160, 2)
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    tables = {"boundary": {"x_upper": "open", "y_upper": "open"}, "source": {"storm": rain(50)}}
    tables["monitor"] = {"flood": {"kind": "envelope", "wet_depth": 1e-4}}
    result = anywhere.run(on_raster(anywhere, -0.05 * (x * cosine + y * sine), 2, 20, 2400, 0.04, **tables))
    run = np.minimum(x / cosine, y / (sine + 1e-9))
    ratio = (result.read("flood", "max_depth") / (50 / 3.6e6 * run * 0.04 / np.sqrt(0.05)) ** 0.6)[run > 80]
    print(
        f"figure: map of a hillside at {degrees}°: {np.round(np.percentile(ratio, [0, 5, 50, 95, 100]), 2)} of its film"
    )
    assert np.median(ratio) == pytest.approx(1, abs=0.1)
    assert ratio == pytest.approx(1, abs=0.6)


def test_a_short_last_step_leaves_a_steady_flow_as_it_was(undula):
    """The channel clips the corners of cells, which hold less than passes them in a step."""
    x, y = pixels(150, 200, 2)
    bed = np.clip((np.abs(y - x - 47) / np.sqrt(2) - 4) / 2, 0, 3) - 0.001 * (x + y) / np.sqrt(2)
    sides = {"x_lower": {"kind": "discharge", "value": 15}, "x_upper": {"kind": "normal_depth", "slope": 0.001}}
    lines = {f"at{x}": {"kind": "discharge", "line": [[x, 0], [x, 400]], "every": 1} for x in (150, 300)}
    result = undula.run(on_raster(undula, bed, 2, 50, 6001, boundary=sides, monitor=lines))
    for name in lines:
        assert result.read(name, "discharge")[-30:] == pytest.approx(15, rel=2e-3)


@pytest.mark.parametrize(("ground", "share"), [("0.03 * y", 1), ("(abs(y - 4) > 1)", 0.25)], ids=["slope", "ditch"])
def test_running_water_soaks_into_the_ground_that_it_covers(undula, ground, share):
    """Its pools would cover only the foot of each cell."""
    case = water(
        [200, 8],
        [25, 1],
        4000,
        terrain={"bed": f"{ground} - 0.05 * x", "manning": 0.03, "subgrid": 8},
        boundary={"x_lower": {"kind": "discharge", "value": 0.02}, "x_upper": "open"},
        infiltration={"rate": 18, "unit": "mm/h"},
        monitor={"foot": {"kind": "discharge", "line": [[200, 0], [200, 8]], "every": 4000}},
    )
    lost = 0.02 - undula.run(case).read("foot", "discharge")[-1]
    assert lost == pytest.approx(share * 1600 * 18 / 3.6e6, rel=0.02)


def test_a_steep_meandering_stream_settles_to_its_inflow(undula):
    x, y = pixels(300, 60, 2)
    across = y - 60 - 20 * np.sin(x / 40)
    noise = 0.05 * np.random.default_rng(0).standard_normal(x.shape)
    bed = 0.05 * np.abs(y - 60) - 0.06 * x - 1.5 * np.exp(-((across / 4) ** 4)) + noise
    sides = {"x_lower": {"kind": "discharge", "value": 8}, "x_upper": "open"}
    gauge = {"kind": "discharge", "line": [[520, 0], [520, 120]], "every": 1}
    for spacing in (10, 20):
        result = undula.run(on_raster(undula, bed, 2, spacing, 1200, 0.04, boundary=sides, monitor={"q": gauge}))
        assert result.read("q", "discharge")[-200:] == pytest.approx(8, rel=0.01)


@pytest.mark.parametrize("spacing", [10, 20], ids=["astride two cells", "within one"])
@pytest.mark.parametrize(
    ("barrier", "level"),
    [
        ({"crest": 1.2}, 1.81),
        ({"crest": 1.2, "width": 6, "line": [[100, 0], [100, 40]]}, 1.81),
        ({"crest": 0, "opening": 0.3}, 1.21),
        (None, 1.81),
    ],
    ids=["weir", "stated width", "gate", "breakline"],
)
def test_a_barrier_across_a_narrow_canal_has_the_canals_width(undula, spacing, barrier, level):
    """5 m³/s need an energy head of 0.63 m over 6 m of crest, or of 1.24 m for a jet of 0.61 × 0.3 m."""
    x, y = pixels(200, 40)
    bed = np.where(np.abs(y - 10) < 3, 0.005 * np.minimum(100 - x, 0), 3)
    line = {"line": [[100, 7], [100, 13]]}
    works = (
        {"structure": {"s": {"kind": "weir"} | line | barrier}} if barrier else {"breakline": [line | {"crest": 1.2}]}
    )
    sides = {"x_lower": {"kind": "discharge", "value": 5}, "x_upper": {"kind": "normal_depth", "slope": 0.005}}
    case = on_raster(undula, bed, 1, spacing, 900, 0.01, boundary=sides, monitor={"p": probe([[70, 10]])}, **works)
    assert undula.run(case).read("p", "level")[-1] == pytest.approx(level, abs=0.05)


@pytest.mark.parametrize("slope", [0.002, -0.002])
def test_water_that_starts_against_a_breakline_stays_on_its_side(undula, slope):
    line = [[-5, 104], [605, 131]]
    case = water(
        [600, 400],
        [60, 40],
        60,
        terrain={"bed": f"{slope} * y", "manning": 0.03, "subgrid": 4},
        region=[{"polygon": [[-5, -5], [605, -5], *line[::-1]], "level": 2}],
        breakline=[{"line": line, "crest": 3}],
        monitor={"s": snapshot(fields=["depth"])},
    )
    x, y = pixels(60, 40, 10)
    depths = undula.run(case).read("s", "depth")[-1]
    is_behind = y > 104 + 27 * (x + 5) / 610
    assert not depths[is_behind].any()
    assert depths[~is_behind] == pytest.approx(2 - slope * y[~is_behind], abs=0.012)


def test_an_array_that_is_finer_than_the_mesh_is_sub_grid_terrain(undula):
    np.save(undula.directory / "bed.npy", np.zeros((40, 80)))
    case = water([80, 40], [8, 4], 1, terrain={"bed": {"file": "bed.npy"}, "manning": 0.03}, initial={"level": 1})
    assert "subgrid_tiles" in undula.run(case).kernels


def test_a_dam_break_has_stokers_bore(undula):
    case = water([1000], 500, 30, terrain={"subgrid": 2}, initial={"level": "where(x < 500, 10, 2)"})
    result = undula.run(case | {"monitor": {"last": snapshot()}})
    x, depth = result.read("last", "x"), result.read("last", "depth")[-1]
    assert depth[(x > 520) & (x < 740)] == pytest.approx(5.0787, rel=0.02)
    assert x[depth > 3.5].max() == pytest.approx(500 + 30 * 9.3898, abs=6)


def test_a_wave_leaves_an_open_sea_and_a_tide_enters(undula):
    sides = {"x_lower": {"kind": "wave", "value": "0.1 * exp(-((t - 300) / 80)^2)"}, "x_upper": "open"}
    case = water([20e3], 200, 1800, terrain={"bed": -40, "subgrid": 2}, initial={"level": 0}, boundary=sides)
    result = undula.run(case | {"monitor": {"gauge": probe([[10e3]], fields="level", every=10)}})
    exact = 0.1 * np.exp(-(((result.read("gauge", "time") - 300 - 10e3 / np.sqrt(G * 40)) / 80) ** 2))
    assert result.read("gauge", "level")[:, 0] == pytest.approx(exact, abs=0.006)


def test_maps_lie_on_the_pixels_of_the_terrain(undula):
    x, y = pixels(60, 40, 2)
    bed = np.hypot(x - 60, y - 40) / 20
    case = on_raster(undula, bed, 2, 10, 5, initial={"level": 1}, monitor={"flood": {"kind": "envelope"}})
    result = undula.run(case)
    with rasterio.open(result.folder / "flood.max_depth.tif") as file:
        assert file.res == (2, 2)
        assert file.read(1, masked=True).filled(0)[::-1] == pytest.approx(np.maximum(1 - bed, 0), abs=1e-3)
    assert result.results["flood"]["wet_area"] == 4 * (bed < 0.999).sum()
    assert "subgrid = 5" in (result.folder / "input.toml").read_text()
    assert undula.run(case, "terrain.subgrid=1").read("flood", "max_depth").shape == (8, 12)


@pytest.mark.parametrize("name", ["malpasset", "big_tujunga"])
def test_real_floods_on_cells_four_times_coarser(undula, data, full, name):
    data("dem/bigtujunga.tif"), data("malpasset/malpasset_15m.asc")
    spacing, line, peak, area, words = {
        "malpasset": (60, [[11010, -2000], [11010, 7000]], 21857, 31.3e6, []),
        "big_tujunga": (
            120,
            [[381113.66, 3795827.83], [381113.66, 3793787.83]],
            327.8,
            32.4e6,
            [
                "time.end=9000",
                "source.storm.rate='50 * (t < 3600)'",
                "mesh.lower=[376313.7,3788627.9]",
                "mesh.upper=[412193.6,3807827.8]",
            ],
        ),
    }[name]
    words = [ROOT / f"inputs/validation/{name}.toml", f"run.data={DATA}", *words]
    words.append(f"monitor.outlet={{kind='discharge', line={line}, every=20}}")
    coarse = undula.run(*words, f"mesh.spacing={spacing}")
    assert coarse.results["outlet"]["peak_discharge"] == pytest.approx(peak, rel=0.1)
    assert coarse.results["flood"]["wet_area"] == pytest.approx(area, rel=0.05)
    if not full:
        return
    fine = undula.run(*words, timeout=3000)
    assert fine.results["outlet"]["peak_discharge"] == pytest.approx(peak, rel=0.01)
    one, other = (result.read("flood", "max_depth") > 0 for result in (fine, coarse))
    common = (one & other).sum()
    print(f"figure: {name}: covers {common / one.sum():.3f}; shared {common / (one | other).sum():.3f}")
    assert common > 0.8 * one.sum()
