"""Breaklines, weirs, gates and bridges, in both schemes, against the formulas of hydraulics handbooks."""

import json

import numpy as np
import pytest
from scipy.optimize import brentq

from harness import snapshot, water

G = 9.81
CRITICAL = np.sqrt(G) * (2 / 3) ** 1.5

pytestmark = pytest.mark.parametrize("subgrid", [1, 2], ids=["collocated", "subgrid"])


def level(value):
    return {"kind": "level", "value": value}


def reach(subgrid, upstream, downstream, structure, end=600, manning=0.001, holds=True):
    """A level channel of unit width, with a structure in its middle. Ends that hold no level let seiches out."""
    return water(
        [200],
        50,
        end,
        terrain={"subgrid": subgrid, "manning": manning},
        initial={"level": f"where(x < 100, {upstream}, {downstream})"},
        boundary={"x_lower": level(upstream), "x_upper": level(downstream)} if holds else {"all": "open"},
        structure={"it": {"line": [[100]]} | structure},
    )


def settled(result, name="it"):
    """The discharge, the headwater and the tailwater over the last fifth, in which they must be steady."""
    rows = np.array([result.read(name, array)[-200:] for array in ("discharge", "headwater", "tailwater")])
    assert np.ptp(rows[0]) < 0.03 * abs(rows[0].mean())
    return rows.mean(axis=1)


def slanting(subgrid, degrees, height, end, **tables):
    """A pool behind a breakline with its crest at 3, above a floor that drains."""
    run = 60 * np.tan(np.radians(degrees))
    pool = f"x < 41 + y * {run / 60}"
    return (
        water(
            [60 + 4 * round(run / 4) + 40, 60],
            [25 + round(run / 4), 15],
            end,
            terrain={"subgrid": subgrid, "manning": 0.01},
            breakline=[{"line": [[41, 0], [41 + run, 60]], "crest": 3}],
            initial={"level": f"where({pool}, {height}, 0)"},
            boundary={"x_lower": level(height), "x_upper": level(0)},
            monitor={"flow": {"kind": "discharge", "line": [[41, 0], [41 + run, 60]], "every": 5}},
        )
        | tables
    )


@pytest.mark.parametrize("degrees", [0, 10, 20, 33, 45, 70])
def test_a_breakline_at_any_angle_spills_by_its_true_length(undula, subgrid, degrees):
    result = undula.run(slanting(subgrid, degrees, 3.5, 600))
    share = result.read("flow", "discharge")[-60:].mean() / (60 / np.cos(np.radians(degrees)) * CRITICAL * 0.5**1.5)
    print(f"figure: a breakline at {degrees}°, subgrid {subgrid}: {share:.3f} of critical flow")
    assert 0.85 < share < 1
    assert abs(result.results["imbalance"]) < 1e-6 * result.results["stored"]


@pytest.mark.parametrize("degrees", [0, 20, 45, 70])
def test_nothing_passes_below_a_crest_though_a_river_runs_along_it(undula, subgrid, degrees):
    run = 60 * np.tan(np.radians(degrees))
    sides = {"stretch": {"river": {"kind": "discharge", "value": "min(t / 10, 40)", "line": [[0, 0], [38, 0]]}}}
    sides["stretch"]["lake"] = level("2.7 * min(1, t / 400)") | {"line": [[0, 60], [30 + run, 60]]}
    case = slanting(subgrid, degrees, 0, 600, boundary=sides)
    case["monitor"]["flood"] = {"kind": "envelope", "wet_depth": 1e-30}
    highest = undula.run(case, "breakline.1.crest=99").results["flood"]["max_depth"]
    result = undula.run(case, f"breakline.1.crest={highest + 0.01}")
    x, y = np.meshgrid(result.read("flood", "x"), result.read("flood", "y"))
    depth = result.read("flood", "max_depth")
    beyond = x - 41 - y * run / 60
    assert depth[beyond < -4 / np.cos(np.radians(degrees))].min() > 2.3
    assert np.isnan(depth[beyond > 4 / np.cos(np.radians(degrees))]).all()
    assert not result.read("flow", "discharge").any()
    assert undula.run(case, "breakline.1.crest=2.6").read("flow", "discharge").any()


def test_still_water_stays_still_on_both_sides_of_barriers(undula, subgrid):
    case = water(
        [80, 40],
        [20, 10],
        100,
        terrain={"subgrid": subgrid, "bed": "0.5 * sin(x / 7) * cos(y / 5)"},
        initial={"level": "where(x < 40, 2, 1)"},
        breakline=[{"line": [[40, -1], [40, 41]], "crest": 2.2}, {"line": [[5, -1], [30, 41]], "crest": 1.2}],
        structure={"span": {"kind": "bridge", "line": [[50, 0], [70, 40]], "soffit": 0.8, "deck": 0.9, "piers": 4}},
        monitor={"last": snapshot(fields="speed")},
    )
    assert undula.run(case, "run.precision=double").read("last", "speed").max() < 1e-9


def test_crests_come_from_three_dimensional_lines_and_from_attributes(undula, subgrid):
    line = [[41, -6, 2.9], [41, 66, 4.1]]
    feature = {"type": "Feature", "properties": {"top": 10}, "geometry": {"type": "LineString", "coordinates": line}}
    (undula.directory / "levee.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": [feature]}))
    (undula.directory / "levee.csv").write_text("Levee survey\nX;Y;Crest\n41;-6;2,9\n41;66;4,1\n")
    sloping, flat = 0.95 * CRITICAL * 60 * 0.4 * 0.5**2.5, 0.95 * CRITICAL * 60 * 0.452**1.5
    for breakline, exact in [
        ({"line": line}, sloping),
        ({"file": "levee.geojson", "crs": "mesh"}, sloping),
        ({"file": "levee.csv"}, sloping),
        ({"file": "levee.geojson", "crs": "mesh", "crest": {"attribute": "top", "scale": 0.3048}}, flat),
    ]:
        result = undula.run(slanting(subgrid, 0, 3.5, 300, breakline=[breakline]))
        assert result.read("flow", "discharge")[-40:].mean() == pytest.approx(exact, rel=0.04)


@pytest.mark.parametrize("start", [{"time": 100}, {"level": 2.2}])
def test_a_breach_opens_when_it_is_due_and_is_as_wide_as_it_is_given(anywhere, subgrid, start):
    case = slanting(subgrid, 20, 2, 700)
    case["breakline"][0]["breach"] = [{"position": [52, 30], "width": 9, "bottom": 1.5, "duration": 50} | start]
    case["boundary"]["x_lower"] = level("2 + min(t / 500, 0.5)")
    result = anywhere.run(case)
    time, discharge = result.read("flow", "time"), result.read("flow", "discharge")
    assert not discharge[time < 90].any()
    assert discharge[time == 150] > 0
    assert discharge[time > 450].mean() == pytest.approx(0.95 * CRITICAL * 9, rel=0.07)


def test_a_weir_runs_free_and_then_drowns(undula, subgrid):
    discharge, head, _ = settled(undula.run(reach(subgrid, 3, 1, {"kind": "weir", "crest": 2})))
    energy = head - 2 + (discharge / head) ** 2 / (2 * G)
    assert discharge == pytest.approx(0.95 * CRITICAL * energy**1.5, rel=0.01)
    discharge, head, tail = settled(undula.run(reach(subgrid, 3, 2.95, {"kind": "weir", "crest": 2}, end=2000)))
    # Bernoulli's law up to the crest, and the balance of momentum behind it.
    over, behind = discharge / (tail - 2), discharge / tail
    assert head - tail == pytest.approx((over - behind) ** 2 / (2 * G), rel=0.25)


def test_a_narrow_weir_in_a_breakline_passes_by_its_own_width(undula, subgrid):
    spillway = {"kind": "weir", "line": [[41, 28.5], [41, 29.7]], "crest": 2}
    result = undula.run(slanting(subgrid, 0, 2.8, 300, structure={"it": spillway}))
    assert settled(result)[0] == pytest.approx(0.95 * CRITICAL * 1.2 * 0.8**1.5, rel=0.03)
    assert result.read("flow", "discharge")[-1] == pytest.approx(result.read("it", "discharge")[-1])


def test_a_sluice_gate_follows_its_opening(undula, subgrid):
    gate = {"kind": "weir", "crest": 0, "opening": "0.4 * (t > 50)"}
    result = undula.run(reach(subgrid, 3, 0.1, gate, holds=False))
    assert not result.read("it", "discharge")[result.read("it", "time") < 49].any()
    discharge, head, _ = settled(result)
    assert discharge == pytest.approx(0.61 / np.sqrt(1 + 0.61 * 0.4 / head) * 0.4 * np.sqrt(2 * G * head), rel=0.02)

    discharge, head, tail = settled(undula.run(reach(subgrid, 3, 2.2, gate, holds=False)))

    def imbalance(q):
        """Energy up to the drowned jet, and momentum behind it (Henry 1950)."""
        over_jet = head + q**2 / (2 * G) * (1 / head**2 - 1 / 0.244**2)
        return over_jet**2 / 2 + q**2 / (G * 0.244) - tail**2 / 2 - q**2 / (G * tail)

    assert discharge == pytest.approx(brentq(imbalance, 0.1, 1.5), rel=0.07)


def test_piers_back_a_river_up_by_yarnells_afflux(undula, subgrid):
    bridge = {"kind": "bridge", "line": [[100]], "soffit": 9, "deck": 10, "piers": 0.1}
    case = reach(subgrid, 2, 2, bridge, end=3000, manning=0.01)
    case["boundary"]["x_lower"] = {"kind": "discharge", "value": "3 * min(1, t / 1000)"}
    heads = [settled(undula.run(case, f"structure.it.piers={piers}"))[1] for piers in (0.1, 0)]
    froude = 1.5 / np.sqrt(2 * G)
    yarnell = 2 * 1.25 * (1.25 + 5 * froude**2 - 0.6) * (0.1 + 15 * 0.1**4) * froude**2
    assert heads[0] - heads[1] == pytest.approx(yarnell, rel=0.25)


@pytest.mark.parametrize(("upstream", "downstream"), [(4, 0.05), (3.8, 1.5), (5.8, 1.2)])
def test_a_bridge_under_pressure_follows_fhwas_equations(undula, subgrid, upstream, downstream):
    discharge, head, tail = settled(
        undula.run(reach(subgrid, upstream, downstream, {"kind": "bridge", "soffit": 1.5, "deck": 4}, holds=False))
    )
    energy = head + (discharge / head) ** 2 / (2 * G)
    under = min(0.5 * 1.5 * np.sqrt(2 * G * (energy - 0.75)), 0.8 * 1.5 * np.sqrt(2 * G * (energy - tail)))
    assert discharge == pytest.approx(under + 0.95 * CRITICAL * max(head - 4, 0) ** 1.5, rel=0.05)


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"breakline": [{"line": [[5, 0], [5, 9]], "crest": 2}]}, "crest is nowhere above the bed"),
        ({"breakline": [{"line": [[5, 0], [5, 9]]}]}, "needs a crest"),
        ({"structure": {"a": {"kind": "weir", "line": [[50, 0], [50, 9]], "crest": 12}}}, "parts no two cells"),
        ({"structure": {"a": {"kind": "weir", "line": [[5, 0], [5, 9]], "crest": 2}}}, "crest is under the bed"),
        ({"structure": {"a": {"kind": "bridge", "line": [[5, 0], [5, 9]], "soffit": 2, "deck": 3}}}, "soffit is under"),
        (
            {
                "breakline": [
                    {
                        "line": [[5, 0], [5, 9]],
                        "crest": 11,
                        "breach": {"position": [5, 4], "width": 2, "bottom": 7, "time": 1},
                    }
                ]
            },
            "bottom is under the bed",
        ),
    ],
)
def test_a_barrier_that_cannot_be_is_refused(undula, subgrid, tables, words):
    case = water([10, 10], 10, 1, terrain={"bed": 10, "subgrid": subgrid})
    assert words in undula.refuse(case | tables)


def test_a_breach_opens_across_the_joint_of_two_lines(undula, subgrid):
    def released(*lines):
        breach = {"position": [50, 30], "width": 20, "bottom": 1, "time": 0}
        breaklines = [{"line": line, "crest": 3} for line in lines]
        breaklines[0]["breach"] = breach
        case = water([100, 60], [25, 15], 20, terrain={"subgrid": subgrid, "manning": 0.02}, breakline=breaklines)
        return undula.run(case | {"initial": {"level": "2 * (x < 44)"}, "monitor": {"s": snapshot()}}).read(
            "s", "depth"
        )

    points = [[47, -1], [50, 30.5], [48, 61]]
    assert np.array_equal(released(points[:2], points[:0:-1]), released(points))
