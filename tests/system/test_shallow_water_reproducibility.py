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


def estuary(runner, subgrid):
    """A town by a tidal river on the sphere, with every kind of barrier, structure and forcing."""

    def at(x, y):
        return [4 + x * 1e-4, 52 + y * 1e-4]

    x, y = np.meshgrid(np.arange(300) / 2, np.arange(192) / 2)
    bed = 1.2 + 0.004 * y + 0.1 * np.sin(x / 3) * np.cos(y / 4) - 3 * np.exp(-(((y - 30 - x / 10) / 9) ** 2))
    bed[np.hypot(x - 120, y - 80) < 6] = np.nan
    write_ascii_grid(runner.directory / "bed.asc", bed, at(0, 0), 5e-5)
    write_ascii_grid(runner.directory / "use.asc", 1 + (x > y), at(0, 0), 5e-5)
    tide = [{"position": at(150, n * 96), "value": f"0.6 + {0.3 + n / 10} * sin(t / 20)"} for n in (0, 1)]
    breach = {"position": at(76, 48), "width": 30, "bottom": 0.3, "level": 0.62, "duration": 10}
    return {
        "solver": "shallow_water",
        "mesh": {"coordinates": "degrees", "spacing": 1e-4},
        "time": {"end": 60},
        "terrain": {"bed": {"file": "bed.asc"}, "subgrid": subgrid},
        "land_use": {
            "map": {"file": "use.asc"},
            "unit": "mm/h",
            "class": {"1": {"manning": 0.06, "infiltration": 90, "initial_loss": 0.001}, "2": {"manning": 0.025}},
        },
        "region": [{"lower": at(60, 45), "upper": at(95, 70), "lower_to": 0.2, "level": -9}],
        "initial": {"level": 0.6},
        "boundary": {
            "y_lower": "open",
            "x_lower": {"kind": "discharge", "value": "30 + t"},
            "x_upper": {"kind": "level", "stations": tide},
        },
        "breakline": [{"line": [at(40, 44), at(110, 51)], "crest": 1.5, "breach": breach}],
        "structure": {
            "drain": {"kind": "culvert", "inlet": at(73, 38), "outlet": at(77, 60), "diameter": 1},
            "twin": {"kind": "culvert", "inlet": at(74, 38), "outlet": at(90, 66), "span": 2, "rise": 1, "flap": True},
            "lift": {"kind": "pump", "inlet": at(20, 32), "outlet": at(140, 90), "discharge": 2},
            "sink": {"kind": "pump", "inlet": at(130, 43), "discharge": "t / 30"},
            "gate": {"kind": "weir", "line": [at(30, 15), at(36, 50)], "crest": -1, "opening": "0.2 + t / 60"},
            "span": {"kind": "bridge", "line": [at(112, 20), at(100, 49)], "soffit": 0.4, "deck": 0.65, "piers": 9},
        },
        "source": {"shower": rain("900 * (t > 45)", map=f"x < {at(90, 0)[0]}")},
        "atmosphere": {"wind_x": "25 * sin(t / 30)", "wind_y": -9, "pressure": "1e5 + 2e3 * (x - 4) * t"},
        "fault": [
            {"position": at(0, 0), "depth": 900, "length": 2e3, "width": 1e3, "strike": 10, "dip": 30, "slip": 0.05}
        ],
        "monitor": {
            "movie": snapshot(every=20),
            "gauges": probe([at(75, 48), at(3, 30)], every=0.7),
            "levee": {"kind": "discharge", "line": [at(40, 44), at(110, 51)]},
            "flood": {"kind": "envelope", "timing": True},
        },
    }


def everything(result):
    arrays = {}
    for path in set(result.folder.glob("*.h5")) - {result.folder / "checkpoint.h5"}:
        with h5py.File(path) as file:
            arrays |= {
                f"{path.stem}.{name}": item[:].tobytes()
                for name, item in file.items()
                if isinstance(item, h5py.Dataset) and item.ndim > 0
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


@pytest.mark.parametrize("subgrid", [1, 2])
def test_all_features_at_once_give_the_same_bits_on_any_ranks_and_kernels_and_resumed(anywhere, full, subgrid):
    case = estuary(anywhere, subgrid)
    alone = anywhere.run(case)
    assert abs(alone.results["imbalance"]) < 1e-6 * alone.results["stored"]
    for name in [*case["structure"], "levee"]:
        assert alone.results[name]["peak_discharge"] > 0.1
    for ranks in (2, 3, 7) if full else (3,):
        assert_same(everything(anywhere.run(case, ranks=ranks)), everything(alone))
    assert_same(everything(anywhere.run(case, "run.split=[2,2]", ranks=4)), everything(alone))

    plain = anywhere.run(case, "run.pass_depth=1", "scheme.skip_dry=false")
    assert plain.kernels == {"plain" if subgrid == 1 else "subgrid_plain": 1}
    fast = {"cpu": ["cpu_tiles", "subgrid_tiles"], "gpu": ["streaming_with_forces", "subgrid_columns"]}
    assert alone.kernels[fast[anywhere.device][subgrid - 1]] > 0.5
    assert_same(everything(plain), everything(alone))

    words = ["run", anywhere.write(case), "--output", "parts"]
    for ranks in (2, 1, 1):  # Each takes one batch of steps.
        anywhere.call(*words, "--resume", "--wall-time", "0.001s", ranks=ranks, status=75)
    assert_same(
        everything(anywhere.call(*words, "--resume", ranks=3, folder=anywhere.directory / "parts")), everything(alone)
    )


def town(_runner, subgrid):
    """A flat mesh with no forces, and dry ground."""
    return water(
        [2400, 160],
        [800, 40],
        40,
        terrain={"bed": "0.002 * x + 0.2 * sin(x / 9 + y / 7)", "manning": 0.03, "subgrid": subgrid},
        initial={"level": "where(x < 90, 2.5, -9)"},
        breakline=[{"line": [[100, -1], [120, 161]], "crest": 2.2}],
        structure={"pipe": {"kind": "culvert", "inlet": [95, 80], "outlet": [130, 80], "diameter": 1.2}},
        monitor={"movie": snapshot(every=20), "flood": {"kind": "envelope", "timing": True}},
    )


@pytest.mark.parametrize("subgrid", [1, 2])
def test_barriers_and_culverts_beside_dry_ground_give_the_bits_of_the_plain_kernels(anywhere, subgrid):
    fast = anywhere.run(town(anywhere, subgrid))
    assert 0.2 < fast.kernels["skipped"] < 0.95
    assert fast.results["pipe"]["peak_discharge"] > 1
    assert_same(everything(fast), everything(anywhere.run(town(anywhere, subgrid), "run.pass_depth=1")))


@pytest.mark.parametrize("subgrid", [1, 2])
@pytest.mark.parametrize("make", [estuary, town])
def test_structures_and_forces_on_a_gpu_agree_with_the_cpu(undula, on_gpu, make, subgrid):
    words = ["run.precision=double", "time.end=10"]
    found, expected = (runner.run(make(runner, subgrid), *words) for runner in (on_gpu, undula))
    for name in ("max_depth", "duration"):
        assert relative_error(*(np.nan_to_num(each.read("flood", name)) for each in (found, expected))) < 1e-3
    for name in make(undula, subgrid)["structure"]:
        assert found.read(name, "discharge") == pytest.approx(expected.read(name, "discharge"), rel=1e-3, abs=1e-4)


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
