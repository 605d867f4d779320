"""Every path through the shallow-water solver gives the same bits."""

import h5py
import numpy as np
import pytest

from harness import probe, rain, relative_error, snapshot, water, write_ascii_grid

MONITORS = {
    "movie": snapshot(every=5),
    "gauges": probe([[75, 48], [3, 40], [149.9, 50.2]], every=0.7),
    "section": {"kind": "discharge", "line": [[60, -5], [75, 48], [100, 120]]},
    "flood": {"kind": "envelope"},
}


def basin(runner):
    """A masked valley that starts mostly dry, with every kind of boundary and an inflow on the ranks' corner."""
    x, y = np.meshgrid(np.arange(150) + 0.5, np.arange(96) + 0.5)
    bed = 0.01 * (150 - x) + 0.001 * (y - 48) ** 2 + 0.2 * np.sin(x / 7) * np.cos(y / 5)
    bed[(np.hypot(x - 40, y - 60) < 7) | (y > 70 + np.abs(x - 75)) | (y < 20 - np.abs(x - 75) / 2)] = np.nan
    write_ascii_grid(runner.directory / "bed.asc", bed)
    return {
        "solver": "shallow_water",
        "time": {"end": 12},
        "terrain": {"bed": {"file": "bed.asc"}, "manning": "0.02 + 0.0002 * y"},
        "region": [{"center": [110, 40], "radius": 6, "depth": 1}, {"lower": [80, 44], "upper": [83, 52], "raise": 3}],
        "boundary": {
            "x_lower": {"kind": "discharge", "value": "4 + t"},
            "x_upper": {"kind": "level", "value": "0.4 + 0.2 * sin(t)"},
            "nodata": "open",
            "stretch": {"weir": {"kind": "normal_depth", "slope": 0.01, "line": [[150, 50], [150, 60]]}},
        },
        "source": {
            "corner": {"kind": "inflow", "position": [75, 48], "discharge": 2},
            "spring": {"kind": "inflow", "center": [75, 48], "radius": 3, "discharge": "t / 10"},
            "shower": rain("900 * (t > 9)", map="x < 90"),
        },
        "infiltration": {"rate": 300, "unit": "mm/h", "suction": 0.1, "moisture_deficit": 0.3},
        "monitor": MONITORS,
    }


def wrapped(_runner):
    """A dam break that crosses periodic sides on to dry land, with none of the optional arrays."""
    tables = {"terrain": {"bed": "0.1 * sin(2 * pi * x / 150)"}, "boundary": {"all": "periodic"}}
    initial = {"depth": "hypot(x - 12, y - 85) < 9", "velocity_x": -1}
    return water(
        [150, 96],
        [157, 83],
        10,
        initial=initial,
        monitor={name: MONITORS[name] for name in ("movie", "gauges", "section")},
        **tables,
    )


def coast(runner):
    """A wave runs over a levee, between open sides that are part sea, part land and part NODATA."""
    x, y = np.meshgrid(np.arange(150) + 0.5, np.arange(96) + 0.5)
    bed = np.minimum(0.04 * x - 1, 0.1 - 0.002 * x) + 0.05 * np.sin(y / 5)
    bed[y > 85 + x / 10] = np.nan
    write_ascii_grid(runner.directory / "bed.asc", bed)
    return {
        "solver": "shallow_water",
        "time": {"end": 14},
        "terrain": {"bed": {"file": "bed.asc"}, "manning": 0.02},
        "region": [{"polygon": [[15, -1], [15.2, -1], [28.2, 97], [28, 97]], "raise": 0.4}],
        "initial": {"level": "where(x < 20, 0, -9)"},
        "boundary": {"all": "open", "x_lower": {"kind": "wave", "value": "0.6 * (t > 1) * (1 + 0.3 * sin(y / 9))"}},
        "monitor": MONITORS
        | {"shore": {"kind": "discharge", "line": [[0, 96], [0, 0], [150, 0]]}}
        | {"section": {"kind": "discharge", "line": [[30, -5], [37, 48], [50, 120]]}},
    }


def channel(_runner):
    boundary = {"x_lower": {"kind": "discharge", "value": 1}, "x_upper": "open"}
    monitor = {
        "movie": snapshot(every=5),
        "section": {"kind": "discharge", "line": [[50]]},
        "flood": {"kind": "envelope"},
    }
    return water([100], 101, 30, terrain={"bed": "-x / 50", "manning": 0.02}, boundary=boundary, monitor=monitor)


def everything(result):
    arrays = {}
    for path in result.folder.glob("*.h5"):
        with h5py.File(path) as file:
            arrays |= {
                f"{path.stem}.{name}": item[:].tobytes()
                for name, item in file.items()
                if isinstance(item, h5py.Dataset)
            }
    return arrays | {path.name: path.read_bytes() for path in result.folder.glob("*.tif")} | {"results": result.results}


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    assert [name for name in expected if found[name] != expected[name]] == []


@pytest.mark.parametrize(
    ("make", "counts"),
    [(basin, [4, 7]), (wrapped, [2, 4]), (coast, [3, 4]), (channel, [2, 3])],
    ids=["basin", "wrapped", "coast", "channel"],
)
def test_any_rank_count_gives_the_same_bits(anywhere, full, make, counts):
    case = make(anywhere)
    alone = anywhere.run(case)
    assert abs(alone.results["imbalance"]) < 1e-6 * alone.results["stored"]
    assert alone.results["section"]["peak_discharge"] > 0 or make is wrapped
    if make is coast:
        assert alone.read("movie", "depth")[-1][:, 32].max() > 0.05
    for ranks in [2, 3, 4, 7] if full else counts:
        words = ["run.split=[2,2]"] if ranks == 4 and make is not channel else []
        assert_same(everything(anywhere.run(case, *words, ranks=ranks)), everything(alone))


@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize("make", [basin, wrapped, coast])
def test_the_fast_kernel_and_skipping_give_the_bits_of_the_plain_one(anywhere, make, precision):
    words = [make(anywhere), f"run.precision={precision}"]
    plain = anywhere.run(*words, "run.pass_depth=1", "scheme.skip_dry=false")
    assert (plain.read("movie", "depth")[1] == 0).mean() > 0.15
    fast = anywhere.run(*words)
    assert plain.kernels == {"plain": 1}
    assert fast.kernels["streaming" if anywhere.device == "gpu" else "cpu_tiles"] > 0.1
    assert_same(everything(fast), everything(plain))
    assert_same(
        everything(anywhere.run(*words, "scheme.skip_dry=false", env={"OMP_NUM_THREADS": "1"})), everything(plain)
    )


def test_water_that_spreads_into_skipped_tiles_gives_the_bits_of_the_plain_kernel(anywhere):
    case = water([320, 128], [320, 128], 9, initial={"depth": "2 * (hypot(x - 50, y - 40) < 9)"})
    case["monitor"] = {"movie": snapshot(every=3), "flood": {"kind": "envelope"}}
    fast = anywhere.run(case)
    assert 0.2 < fast.kernels["skipped"] < 0.99
    assert_same(everything(fast), everything(anywhere.run(case, "run.pass_depth=1")))


def test_the_gpu_agrees_with_the_cpu_to_rounding(undula, on_gpu):
    found, expected = (runner.run(basin(runner), "run.precision=double", "time.end=3") for runner in (on_gpu, undula))
    peaks = [np.nan_to_num(result.read("flood", "max_depth")[40:56, 105:115]) for result in (found, expected)]
    assert relative_error(*peaks) < 1e-9
    for name in ("stored", "in", "out", "infiltrated"):
        assert found.results[name] == pytest.approx(expected.results[name], rel=1e-9)


def test_ranks_share_the_unmasked_cells_evenly(undula):
    """Only a fifth of the raster holds terrain, so an even split would give it all to one rank."""
    bed = np.zeros((100, 1000))
    bed[:, 200:] = np.nan
    case = {
        "solver": "shallow_water",
        "time": {"end": 0},
        "terrain": {"bed": {"file": write_ascii_grid(undula.directory / "bed.asc", bed)}, "manning": 0},
    }
    memory = undula.run(case, "run.split=[4,1]", ranks=4).summary["memory"]
    assert memory["largest_rank_device_bytes"] / memory["device_bytes"] == pytest.approx(0.85, abs=0.03)
