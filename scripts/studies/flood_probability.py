"""The chance that each part of a valley floods in a year, from 500 random storms and roughnesses.

The valley's section is a parabola, so Manning's formula gives each storm's flood too. For a real valley, put your own
terrain in `VALLEY`, and your own statistics in `draw_years`.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy import special

import undula

from study import Check, Study, conduct

SLOPE, CURVATURE, FLOODED = 0.004, 2e-4, 0.3  # The last is a depth, in m.
RUNOFF = 8e6 * 0.4 / 3.6e6  # In m³/s for each mm/h, from 8 km² upstream.

VALLEY = {
    "solver": "shallow_water",
    "parameters": {"storm": 40, "n": 0.04, "rate": "storm * exp(-((t - 2700) / 2000)^2)"},
    "mesh": {"lower": [0, -160], "upper": [1000, 160], "spacing": 10},
    "time": {"end": 3900},
    "terrain": {"bed": f"{SLOPE} * (1000 - x) + {CURVATURE} * (y - 20 * sin(x / 160))^2", "manning": "n"},
    "boundary": {
        "x_lower": {"kind": "discharge", "value": f"{RUNOFF} * rate"},
        "x_upper": {"kind": "normal_depth", "slope": SLOPE},
    },
    "monitor": {"flood": {"kind": "envelope"}},
}


def draw_years(count: int) -> pd.DataFrame:
    """Each year's heaviest storm in mm/h, after Gumbel; and Manning's n, which is known to about a quarter."""
    random = np.random.default_rng(1)
    return pd.DataFrame({"storm": random.gumbel(35, 12, count), "n": 0.04 * random.lognormal(0, 0.25, count)}).round(4)


def normal_depth(years: pd.DataFrame) -> NDArray[Any]:
    """In the valley's middle: each strip of depth h carries h^(5/3) √slope / n."""
    conveyance = RUNOFF * years["storm"] * years["n"] / np.sqrt(SLOPE)
    return np.asarray((conveyance * np.sqrt(CURVATURE) / special.beta(0.5, 8 / 3)) ** (6 / 13))


def work(study: Study) -> tuple[Figure, list[Check]]:
    years = draw_years(12 if study.quick else 500)
    depths = undula.sweep(VALLEY, {"mesh.spacing": 20} if study.quick else {}, cases=years, **study.options("years"))[
        "flood"
    ]["max_depth"].fillna(0)
    chance = (depths > FLOODED).mean("row")
    x, y = chance["x"].values, chance["y"].values
    above_floor = CURVATURE * (y[:, None] - 20 * np.sin(x / 160)) ** 2
    expected = normal_depth(years)
    by_manning = (expected[:, None, None] - above_floor > FLOODED).mean(axis=0)
    middle = depths.sel(x=600, method="nearest").max("y").values

    figure = Figure((11, 4), layout="constrained")
    plan, curve = figure.subplots(1, 2, width_ratios=[2, 1])
    levels = [0.002, 0.01, 0.1, 0.5, 0.9, 1]
    shades = plan.contourf(x, y, chance, levels, colors=["#deebf7", "#9ecae1", "#6baed6", "#3182bd", "#08519c"])
    plan.contour(x, y, by_manning, levels[1:4], colors="k", linewidths=0.6, linestyles="--")
    plan.set(
        xlabel="x (m)", ylabel="y (m)", title=f"The yearly chance of over {FLOODED} m; dashed, by Manning's formula"
    )
    figure.colorbar(shades, ax=plan)
    periods = (len(years) + 1) / np.arange(len(years), 0, -1)
    curve.semilogx(periods, np.sort(middle), ".", label="simulated")
    curve.semilogx(periods, np.sort(expected), "k--", linewidth=1, label="Manning's formula")
    curve.set(xlabel="return period (years)", ylabel="depth (m)", title="The valley's middle at x = 600 m")
    curve.legend()
    reach = (x > 200) & (x < 900)
    return figure, [
        Check("largest error of a year's depth, relative", abs(middle / expected - 1).max(), 0.05),
        Check("mean error of the chance", abs(chance.values - by_manning)[:, reach].mean(), 0.02),
    ]


if __name__ == "__main__":
    conduct("flood_probability", __doc__, work)
