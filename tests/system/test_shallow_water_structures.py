"""Culverts against the equations of FHWA's HDS-5, and pumps, in both schemes."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import brentq

from harness import probe, water, write_ascii_grid

G = 9.81

pytestmark = pytest.mark.parametrize("subgrid", [1, 2], ids=["collocated", "subgrid"])

# K, M, c, Y and the entrance loss, from tables A.1 and C.2.
ENTRANCES = {
    "square_headwall": (0.0098, 2, 0.0398, 0.67, 0.5),
    "metal_projecting": (0.034, 1.5, 0.0553, 0.54, 0.9),
    "flared_wingwalls": (0.026, 1, 0.0347, 0.81, 0.4),
}


class Barrel:
    def __init__(self, keys, length=30):
        self.rise, self.span = keys.get("diameter", keys.get("rise")), keys.get("span")
        self.k, self.m, self.c, self.y, self.loss = ENTRANCES[keys.get("entrance", "square_headwall")]
        self.manning = 0.024 if "metal" in keys.get("entrance", "") else 0.013
        self.length, self.fall = keys.get("length", length), keys["invert"][0] - keys["invert"][1]

    def section(self, depth):
        """The area, the perimeter and the top width."""
        if self.span:
            return self.span * depth, self.span * (1 + (depth >= self.rise)) + 2 * depth, self.span
        angle = 2 * np.arccos(1 - 2 * depth / self.rise)
        return self.rise**2 / 8 * (angle - np.sin(angle)), self.rise * angle / 2, self.rise * np.sin(angle / 2)

    def froude2(self, q, depth):
        return q**2 * self.section(depth)[2] / (G * self.section(depth)[0] ** 3)

    def critical(self, q):
        top = self.rise * (1 - 1e-9)
        return self.rise if self.froude2(q, top) > 1 else brentq(lambda y: self.froude2(q, y) - 1, 1e-6, top)

    def velocity_head(self, q, depth):
        return (q / self.section(depth)[0]) ** 2 / (2 * G)

    def friction(self, q, depth):
        area, perimeter, _ = self.section(depth)
        return (self.manning * q / area) ** 2 / (area / perimeter) ** (4 / 3)

    def inlet_control(self, q):
        unit = self.section(self.rise)[0] * np.sqrt(self.rise) / 1.811
        low, high = min(q / unit, 3.5), max(q / unit, 4)
        depth = self.critical(low * unit)
        free = (depth + self.velocity_head(low * unit, depth)) / self.rise + self.k * low**self.m
        return self.rise * (
            np.interp(q / unit, [3.5, 4], [free, self.c * high**2 + self.y]) - 0.5 * self.fall / self.length
        )

    def full_barrel(self, q, tail):
        losses = (1 + self.loss) * self.velocity_head(q, self.rise) + self.length * self.friction(q, self.rise)
        return max(tail, (self.critical(q) + self.rise) / 2) + losses - self.fall

    def backwater(self, q, tail):
        """The gradually varied profile up a barrel that is nowhere full."""

        def rise(_x, y):
            depth = min(y[0], 0.999 * self.rise)
            return (self.friction(q, depth) - self.fall / self.length) / (1 - self.froude2(q, depth))

        depth = solve_ivp(rise, [0, self.length], [max(tail, 1.01 * self.critical(q))], rtol=1e-7).y[0, -1]
        return depth + (1 + self.loss) * self.velocity_head(q, min(depth, self.rise))


def ponds(subgrid, upstream, downstream, structure, end=400):
    """Two wide ponds with a road between them."""
    return water(
        [120, 60],
        [24, 12],
        end,
        terrain={"bed": -4, "manning": 0.05, "subgrid": subgrid},
        region=[{"lower": [50, -1], "upper": [70, 61], "bed": 9}],
        initial={"level": f"where(x < 60, {upstream}, {downstream})"},
        boundary={"x_lower": {"kind": "level", "value": upstream}, "x_upper": {"kind": "level", "value": downstream}},
        structure={"it": {"inlet": [45, 32], "outlet": [75, 32]} | structure},
    )


PIPE, BOX = {"diameter": 1.2}, {"span": 2, "rise": 1.2, "entrance": "flared_wingwalls"}
STEEP, MILD = {"invert": [0, -1]}, {"invert": [0, -0.05], "length": 100}
REGIMES = {
    "a low inlet": (PIPE | STEEP, 0.3, -2, "inlet_control"),
    "an open inlet": (PIPE | STEEP, 1, -2, "inlet_control"),
    "the transition": (PIPE | STEEP, 1.5, -2, "inlet_control"),
    "a submerged inlet": (PIPE | STEEP, 3, -2, "inlet_control"),
    "a box with an open inlet": (BOX | STEEP, 0.9, -2, "inlet_control"),
    "a submerged box": (BOX | STEEP, 2.5, -2, "inlet_control"),
    "a full barrel with a free outlet": (PIPE | MILD | {"entrance": "metal_projecting"}, 2.5, -1, "full_barrel"),
    "a drowned pipe": (PIPE | MILD, 2.4, 2, "full_barrel"),
    "a barely falling level": (PIPE | STEEP, 2.05, 2, "full_barrel"),
    "a drowned box": (BOX | MILD, 2.6, 2, "full_barrel"),
    "a part-full barrel": (PIPE | MILD | {"entrance": "metal_projecting"}, 0.9, -1, "backwater"),
    "a trickle": (PIPE | MILD, 0.25, -1, "backwater"),
    "a part-full barrel under tailwater": (BOX | MILD, 0.9, 0.8, "backwater"),
}


@pytest.mark.parametrize("regime", REGIMES)
def test_a_culvert_follows_hds5(undula, subgrid, regime):
    keys, upstream, downstream, control = REGIMES[regime]
    result = undula.run(ponds(subgrid, upstream, downstream, {"kind": "culvert"} | keys))
    barrel = Barrel(keys)

    def needed(q):
        tail = downstream - keys["invert"][1]
        return barrel.inlet_control(q) if control == "inlet_control" else getattr(barrel, control)(q, tail)

    found = result.read("it", "discharge")[-500:].mean()
    exact = brentq(lambda q: needed(q) - upstream, 0.7 * found, 1.3 * found)
    print(f"figure: a culvert with {regime}, subgrid {subgrid}: {100 * (found / exact - 1):+.1f}%")
    assert found == pytest.approx(exact, rel=0.05)
    assert abs(result.results["imbalance"]) < 1e-6 * result.results["stored"]


@pytest.mark.parametrize("flap", [False, True])
def test_a_culvert_drowns_and_reverses_without_chatter(undula, subgrid, flap):
    culvert = {"kind": "culvert", "barrels": 2, "flap": flap, "every": 0.25} | PIPE | {"invert": [0, -0.2]}
    sides = {"x_lower": "open", "x_upper": {"kind": "wave", "value": "-1 + 0.9 * (1 - cos(pi * t / 2000))"}}
    result = undula.run(ponds(subgrid, 2, -1, culvert, 2000) | {"boundary": sides})
    discharge = result.read("it", "discharge")[400:]
    assert discharge[0] > 6
    assert discharge[-1] == 0 if flap else discharge[-1] < -5
    assert np.abs(np.diff(discharge)).sum() < 1.15 * np.ptp(discharge)
    assert np.diff(discharge).max() < 0.005


def test_two_closed_ponds_come_to_one_level_and_rest(anywhere, subgrid):
    case = ponds(subgrid, 2, 1, {"kind": "culvert", "span": 4, "rise": 2, "invert": -3}, 900)
    result = anywhere.run(case | {"boundary": {}})
    assert np.abs(result.read("it", "discharge")[-100:]).max() < 0.03 * result.results["it"]["peak_discharge"]
    assert result.read("it", "headwater")[-100:].mean() == pytest.approx(1.5, abs=0.005)
    assert result.results["in"] == result.results["out"] == 0


@pytest.mark.parametrize("bank", ["breakline", "raster"])
def test_a_short_culvert_finds_both_sides_of_a_bank_within_one_cell(undula, subgrid, bank):
    case = water([96, 48], [12, 6], 600, terrain={"manning": 0.03, "subgrid": subgrid})
    if bank == "raster":
        bed = np.zeros((48, 96))
        bed[:, 42:45] = 3
        case["terrain"] = {"bed": {"file": write_ascii_grid(undula.directory / "bed.asc", bed)}, "manning": 0.03}
        case["terrain"]["subgrid"] = 1 if subgrid == 1 else 8
    else:
        case["breakline"] = [{"line": [[43.5, 0], [43.5, 48]], "crest": 3}]
    case["boundary"] = {"x_lower": {"kind": "level", "value": "min(t / 100, 2)"}, "x_upper": "open"}
    keys = {"diameter": 0.6, "invert": [0, 0]}
    case["structure"] = {"it": {"kind": "culvert", "inlet": [41.5, 20], "outlet": [45.5, 20]} | keys}
    exact = brentq(lambda q: Barrel(keys, 4).inlet_control(q) - 2, 0.1, 3)
    assert undula.run(case).read("it", "discharge")[-300:].mean() == pytest.approx(exact, rel=0.05)


def test_a_pump_starts_and_stops_by_the_level_of_its_sump(undula, subgrid):
    pump = {"kind": "pump", "discharge": 3, "start_level": 0.2, "stop_level": 0}
    case = ponds(subgrid, 0, 3, pump, 2000) | {"boundary": {}, "monitor": {"sump": probe([[20, 30]], fields="level")}}
    result = undula.run(
        case | {"source": {"drain": {"kind": "inflow", "lower": [0, 0], "upper": [50, 60], "discharge": 1}}}
    )
    time, discharge = result.read("it", "time"), result.read("it", "discharge")
    # The pond has 3000 m².
    assert time[1:][np.diff(discharge > 1.5)] == pytest.approx([600, 900, 1500, 1800], abs=40)
    assert np.ptp(result.read("sump", "level")) == pytest.approx(0.2, abs=0.02)
    assert abs(result.results["imbalance"]) < 1e-6 * result.results["stored"]


def test_a_pump_works_on_its_curve(undula, subgrid):
    result = undula.run(ponds(subgrid, 0, 3, {"kind": "pump", "curve": [[0, 4], [2, 3], [6, 1]]}))
    assert result.read("it", "discharge")[-200:] == pytest.approx(2.5, rel=0.01)


def test_sinks_take_what_there_is_and_no_more(undula, subgrid):
    sinks = {name: {"kind": "pump", "inlet": [20, 20], "discharge": 5} for name in ("one", "other")}
    terrain = {"bed": "hypot(x - 20, y - 20) / 20", "manning": 0.02, "subgrid": subgrid}
    result = undula.run(water([40, 40], 10, 300, terrain=terrain, initial={"level": 1}, structure=sinks))
    first = result.read("diagnostics", "stored")[0]
    assert result.read("one", "discharge")[5] == pytest.approx(5)
    assert 0 <= result.results["stored"] < 1e-3 * first
    assert result.results["out"] == pytest.approx(first - result.results["stored"], rel=1e-6)
    assert np.isnan(result.read("one", "tailwater")).all()


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"outlet": [175, 32]}, "its outlet [175, 32] is outside the mesh"),
        ({"invert": [-6, -4]}, "its inlet has its invert at -6, which is under the bed, at -4"),
        ({"outlet": [46, 33]}, "both its ends lie in one cell"),
        ({"span": 2}, "either a diameter, or a span and a rise"),
        ({"entrance": "flared_wingwalls"}, "not that of a pipe"),
    ],
)
def test_a_culvert_that_cannot_be_is_refused(undula, subgrid, keys, words):
    assert words in undula.refuse(ponds(subgrid, 1, 0, {"kind": "culvert", "diameter": 1} | keys))


def test_each_of_many_structures_has_its_own_hydrograph(undula, subgrid):
    pumps = {f"p{n}": {"kind": "pump", "inlet": [5 + 10 * n, 5], "discharge": f"{n + 1} * t / 100"} for n in range(4)}
    pumps["p2"]["every"] = 5
    result = undula.run(
        water([40, 10], [8, 2], 20, initial={"depth": 9}, structure=pumps),
        "time.step=0.01",
        f"terrain.subgrid={subgrid}",
    )
    for n in range(4):
        time, discharge = (result.read(f"p{n}", name) for name in ("time", "discharge"))
        assert len(time) == (5 if n == 2 else 1001)
        assert discharge[1:] == pytest.approx((n + 1) * (time[1:] - 0.005) / 100, abs=1e-9)
        table = np.loadtxt(result.folder / f"p{n}.csv", delimiter=",", skiprows=1)
        assert np.array_equal(table[:, 1], discharge)
        assert np.array_equal(table[:, 2], result.read(f"p{n}", "headwater"))
