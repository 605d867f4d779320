"""Land use, regions that shape the bed, initial losses, and the maps of a flood's timing."""

import json

import numpy as np
import pytest

from harness import rain, snapshot, water, write_ascii_grid

TABLE = "Code,Name,Manning's n,Infiltration (mm/h),Initial loss (mm)\n11,grass,0.04,10,5\n21,paving,0.015,,\n"


def hillside(land_use, subgrid=1, **terrain):
    """Two strips that run down one slope, with a wall between them."""
    return water(
        [200, 60],
        [40, 6],
        3600,
        terrain={"bed": "-x / 50 + 9 * (abs(y - 30) < 10)", "subgrid": subgrid} | terrain,
        land_use=land_use,
        boundary={"x_upper": "open"},
        source={"storm": rain(60, map="abs(y - 30) > 10")},
        monitor={"last": snapshot(fields=["discharge_x", "depth"])}
        | {name: {"kind": "discharge", "line": line, "every": 20} for name, line in STRIPS.items()},
    )


STRIPS = {"grass": [[100, 0], [100, 20]], "paving": [[100, 40], [100, 60]]}


def codes(runner, other=21):
    values = np.where(np.arange(30)[:, None] < 15, 11, other) * np.ones(100)
    return {"file": write_ascii_grid(runner.directory / "codes.asc", values, size=2)}


def polygons(runner, *classes):
    def feature(name, south, north):
        ring = [[-1, south], [201, south], [201, north], [-1, north], [-1, south]]
        return {"type": "Feature", "properties": {"use": name}, "geometry": {"type": "Polygon", "coordinates": [ring]}}

    features = [feature(name, 30 * n, 30 * n + 30) for n, name in enumerate(classes)]
    (runner.directory / "use.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return {"file": "use.geojson", "crs": "mesh", "attribute": "use"}


@pytest.mark.parametrize(("source", "subgrid"), [("raster", 1), ("raster", 2), ("names", 1), ("keys", 2)])
def test_each_class_has_its_roughness_and_its_losses(undula, source, subgrid):
    (undula.directory / "classes.csv").write_text(TABLE)
    if source == "keys":
        grass = {"manning": 0.04, "infiltration": 10, "initial_loss": 0.005}
        case = hillside(polygons(undula, 11) | {"unit": "mm/h", "class": {"11": grass}}, subgrid, manning=0.015)
    else:
        where = {"map": codes(undula)} if source == "raster" else polygons(undula, "Grass", "paving")
        case = hillside(where | {"table": "classes.csv"}, subgrid)
    result = undula.run(case)
    time = result.read("grass", "time")
    for name, manning, excess, delay in [("grass", 0.04, 50, 300), ("paving", 0.015, 60, 0)]:
        rate = excess / 3.6e6
        exact = 20 * np.minimum(np.sqrt(0.02) / manning * (rate * np.maximum(time - delay, 0)) ** (5 / 3), 100 * rate)
        assert result.read(name, "discharge") == pytest.approx(exact, abs=0.12 * exact.max())
        assert result.read(name, "discharge")[-1] == pytest.approx(exact[-1], rel=0.01)
    assert result.read("diagnostics", "stored")[0] == pytest.approx(0, abs=1e-9)
    assert result.results["infiltrated"] == pytest.approx(4000 * (0.005 + 0.01 * 3300 / 3600), rel=0.01)
    assert abs(result.results["imbalance"]) < 1e-6 * result.results["rain"]


@pytest.mark.parametrize(
    "text",
    [
        TABLE.replace(",", ";").replace("0.", "0,").replace("\n", "\r\n"),
        "Land use of the valley\n\n" + TABLE.upper().replace("MM/H", "mm/h").replace("MM", "mm").replace(",", "\t"),
        "\ufeffcode,n,il (m),cl (cm/h)\n21,0.015,0,0\n\n11.0,0.04,0.005,1\n",
    ],
)
def test_a_table_of_classes_is_read_as_users_save_it(undula, text):
    found = []
    for each in (TABLE, text):
        (undula.directory / "classes.csv").write_text(each, newline="")
        found.append(undula.run(hillside({"map": codes(undula), "table": "classes.csv"}), "time.end=600").results)
    assert found[1]["infiltrated"] == pytest.approx(found[0]["infiltrated"], rel=1e-6)
    assert found[1]["out"] == pytest.approx(found[0]["out"], rel=1e-6)


def test_a_class_with_no_row_is_refused(undula):
    (undula.directory / "classes.csv").write_text(TABLE)
    table = {"table": "classes.csv"}
    assert "the code 42 at x = 0.833333333, y = 31.6666667 has no row" in undula.refuse(
        hillside({"map": codes(undula, 42)} | table)
    )
    assert 'the class "forest", which has no row' in undula.refuse(
        hillside(polygons(undula, "grass", "forest") | table)
    )
    assert "gives no Manning's n at" in undula.refuse(hillside(polygons(undula, "grass") | table))
    (undula.directory / "classes.csv").write_text("code,manning,initial_loss\n11,0.04,5\n")
    assert "a heading may state another unit" in undula.refuse(hillside({"map": codes(undula)} | table))


def test_regions_set_fill_and_cut_the_bed_in_their_order(undula):
    regions = [
        {"lower": [0, 0], "upper": [8, 1], "raise_to": 4},
        {"lower": [0, 1], "upper": [8, 2], "lower_to": 4},
        {"lower": [2, 0], "upper": [4, 3], "bed": -1},
        {"lower": [3, 0], "upper": [5, 3], "raise": 10},
        {"lower": [6.8, -1], "upper": [6.9, 4], "raise_to": 20},
    ]
    case = water([8, 3], [8, 3], 0, terrain={"bed": "x"}, region=regions, monitor={"first": snapshot(fields="bed")})
    assert undula.run(case).read("first", "bed")[0].tolist() == [
        [4, 4, -1, 9, 14.5, 5.5, 20, 7.5],
        [0.5, 1.5, -1, 9, 14, 4, 20, 4],
        [0.5, 1.5, -1, 9, 14.5, 5.5, 20, 7.5],
    ]


def test_a_tide_on_a_beach_gives_the_duration_and_the_time_of_the_peak(undula):
    case = water(
        [100],
        50,
        10000,
        terrain={"bed": "x / 50 - 0.5", "manning": 0.02},
        initial={"level": 0},
        boundary={"x_lower": {"kind": "level", "value": "sin(pi * t / 10000)^2"}},
        monitor={"flood": {"kind": "envelope", "wet_depth": 0.05, "timing": True}},
    )
    result = undula.run(case)
    height = result.read("flood", "x") / 50 - 0.45
    wet = height < 0.95
    exact = 10000 * (1 - 2 / np.pi * np.arcsin(np.sqrt(np.clip(height[wet], 0, 1))))
    assert result.read("flood", "duration")[wet] == pytest.approx(exact, abs=60)
    assert result.read("flood", "peak_time")[wet] == pytest.approx(5000, abs=60)
    assert np.isnan(result.read("flood", "duration")[height > 1.01]).all()
