"""Levees and weirs that the mesh barely resolves, against critical flow and Bernoulli's law."""

import numpy as np
import pytest

from harness import probe, snapshot, water

G = 9.81


def overflow(runner, cells, head, tail, direction=1):
    """In m²/s, over a crest 3 m high."""
    ends = [{"kind": "level", "value": 3 + head}, {"kind": "level", "value": 3 + tail}][::direction]
    case = water(
        [120],
        30,
        1200,
        terrain={"manning": 0.015},
        region=[{"lower": [56], "upper": [56 + 4 * cells], "raise": 3}],
        initial={"level": f"where(x < 56, {ends[0]['value']}, {ends[1]['value']})"},
        boundary={"x_lower": ends[0], "x_upper": ends[1]},
        monitor={"over": {"kind": "discharge", "line": [[56]], "every": 2}},
    )
    return direction * runner.run(case).read("over", "discharge")[-100:].mean()


@pytest.mark.parametrize(
    ("cells", "head", "direction"), [(1, 0.4, 1), (2, 0.4, -1), (3, 0.4, 1), (1, 1, -1), (2, 1, 1)]
)
def test_a_crest_of_any_width_passes_just_under_critical_flow(anywhere, cells, head, direction):
    share = overflow(anywhere, cells, head, -2.5, direction) / (np.sqrt(G) * (2 / 3 * head) ** 1.5)
    print(f"figure: crest of {cells} cells under {head} m, {anywhere.device}: {share:.3f} of critical flow")
    assert 0.87 < share < 1


@pytest.mark.parametrize("cells", [1, 2])
def test_a_drowned_crest_passes_what_its_fall_drives(undula, cells):
    assert 0.8 < overflow(undula, cells, 0.5, 0.45) / (0.45 * np.sqrt(2 * G * 0.05)) < 1


def across(polygon, depth, **tables):
    return water(
        [60, 60],
        15,
        60,
        terrain={"manning": 0.02},
        region=[{"polygon": each, "raise": 2} for each in polygon],
        initial={"depth": depth},
        monitor={"last": snapshot()},
        **tables,
    )


@pytest.mark.parametrize("lean", [0, 0.23, 1, -2.7])
@pytest.mark.parametrize("width", [0.1, 3])
def test_a_levee_thinner_than_a_cell_holds(undula, lean, width):
    """In two lengths, which meet end to end."""
    line = [(31 + lean * (y - 30), y) for y in (-1, 29.5, 61)]
    lengths = [[a, (a[0] + width, a[1]), (b[0] + width, b[1]), b] for a, b in (line[:2], line[1:])]
    result = undula.run(across(lengths, f"1.5 * (x < 31 + {lean} * (y - 30))"))
    x, y = np.meshgrid(result.read("last", "x"), result.read("last", "y"))
    assert result.read("last", "depth")[-1][x > 31 + lean * (y - 30)].max() == 0
    assert result.results["stored"] > 0.8 * 1.5 * 1800


def test_a_ditch_that_the_mesh_breaks_into_pits_gets_a_warning(undula):
    def warnings(width):
        ditch = {"polygon": [[10, -1], [10 + width, -1], [40 + width, 61], [40, 61]], "raise": -1}
        return undula.run(water([60, 60], 15, 0, region=[ditch])).summary["warnings"]

    assert "row of pits" in warnings(2)[0]
    assert warnings(7) == []


def test_a_thin_wall_holds_in_one_dimension(undula):
    region = [{"lower": [20.1], "upper": [20.3], "raise": 2}]
    result = undula.run(water([40], 10, 30, region=region, initial={"depth": "x < 20"}, monitor={"last": snapshot()}))
    assert list(result.read("last", "depth")[-1]) == [1] * 5 + [0] * 5
    assert result.summary["warnings"] == []


@pytest.mark.parametrize("lean", [0.3, 1])
def test_an_oblique_levee_overflows_by_its_own_length(undula, lean):
    ends = [(60 + lean * (y - 20), y) for y in (-4, 44)]
    case = water(
        [120, 40],
        [30, 10],
        400,
        terrain={"manning": 0.015},
        region=[{"polygon": [*ends, *[(x + 1, y) for x, y in ends[::-1]]], "raise": 3}],
        initial={"level": f"3.4 * (x < 60 + {lean} * (y - 20))"},
        boundary={"x_lower": {"kind": "level", "value": 3.4}, "x_upper": "open"},
        monitor={"over": {"kind": "discharge", "line": [[20, 0], [20, 40]], "every": 2}},
    )
    flow = undula.run(case).read("over", "discharge")[-50:].mean()
    share = flow / (40 * np.hypot(1, lean) * np.sqrt(G) * (2 / 3 * 0.4) ** 1.5)
    print(f"figure: levee that leans by {lean}: {share:.3f} of critical flow")
    assert 0.85 < share < 1.05


@pytest.mark.parametrize("degrees", [20, 45])
def test_the_drowned_banks_of_an_oblique_channel_are_no_weirs(undula, degrees):
    """Its bed is three cells wide, and its banks rise by 1 in 4. As weirs, their steps made it up to 38% too deep."""
    slope, angle = 0.001, np.radians(degrees)
    across = f"((y - 43) * {np.cos(angle)} - x * {np.sin(angle)})"
    fall = f"{slope} * (x * {np.cos(angle)} + (y - 43) * {np.sin(angle)})"
    width = 16 + 2 * 4 * 3 / 8  # Of a box with its conveyance, at a depth of 1.
    sides = {"x_lower": {"kind": "discharge", "value": width * np.sqrt(slope) / 0.03}}
    sides["x_upper"] = {"kind": "normal_depth", "slope": slope}
    rows = 20 + round(100 * np.tan(angle))
    case = water([500, 5 * rows], [100, rows], 1200, boundary=sides, initial={"level": f"1.05 - {fall}"})
    case["terrain"] = {"bed": f"min(max((abs({across}) - 8) / 4, 0), 3) - {fall}", "manning": 0.03}
    case["monitor"] = {"p": probe([[x, 43 + x * np.tan(angle)] for x in range(60, 150, 7)], every=1200)}
    depth = undula.run(case).read("p", "depth")[-1].mean()
    print(f"figure: a channel of five cells at {degrees}°, on its pixels: {depth:.3f} of Manning's depth")
    assert depth == pytest.approx(1, abs=0.13)
