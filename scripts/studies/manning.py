"""Finds a channel's Manning n from the record of one gauge.

The record is made up, so that the answer is known: it is the kinematic wave's for n = 0.033, with a centimetre of
noise. For a real reach, put your own input in `CHANNEL` and your measurements in `record`.
"""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy import interpolate, optimize

import undula

from study import Check, Study, conduct

TRUE_N, NOISE, SLOPE, GAUGE = 0.033, 0.01, 0.004, 1500
BASE, PEAK, PEAK_TIME, WIDTH = 0.3, 1.2, 5400, 2000  # The inflow, in m²/s and s.

CHANNEL = {
    "solver": "shallow_water",
    "parameters": {"n": 0.03},
    "mesh": {"lower": [0], "upper": [2000], "cells": 100},
    "time": {"end": 12600},
    "terrain": {"bed": f"{SLOPE} * (2000 - x)", "manning": "n"},
    "initial": {"depth": f"(n * {BASE} / sqrt({SLOPE}))^0.6", "discharge_x": BASE},
    "boundary": {
        "x_lower": {"kind": "discharge", "value": f"{BASE} + {PEAK} * exp(-((t - {PEAK_TIME}) / {WIDTH})^2)"},
        "x_upper": {"kind": "normal_depth", "slope": SLOPE},
    },
    "monitor": {"gauge": {"kind": "probe", "points": [[GAUGE]], "fields": ["depth"], "every": 120}},
}


def record(times: NDArray[Any]) -> NDArray[Any]:
    """Each discharge q runs downstream at 5/3 of its velocity, and has Manning's depth (n q / √slope)^(3/5)."""
    start = np.linspace(-3600, times[-1], 4000)
    discharge = BASE + PEAK * np.exp(-(((start - PEAK_TIME) / WIDTH) ** 2))
    depth = (TRUE_N * discharge / np.sqrt(SLOPE)) ** 0.6
    arrival = start + GAUGE / (5 / 3 * discharge / depth)
    return np.asarray(np.interp(times, arrival, depth) + np.random.default_rng(1).normal(0, NOISE, times.shape))


def work(study: Study) -> tuple[Figure, list[Check]]:
    trials = np.linspace(0.02, 0.05, 4 if study.quick else 7).round(3)
    mesh = {"mesh.cells": 40} if study.quick else {}
    runs = undula.sweep(CHANNEL, mesh, vary={"parameters.n": trials}, **study.options("trials"))
    depths = runs["gauge"]["depth"].isel(point=0)
    times = depths["time"].values
    measured = record(times)

    # The hydrograph is smooth in n, so a spline through the trials stands for the runs between them.
    between = interpolate.CubicSpline(trials, depths.values)

    def misfit(n: Any) -> Any:
        return np.sqrt(np.mean((between(n) - measured) ** 2, axis=-1))

    best = float(optimize.minimize_scalar(misfit, bounds=(trials[0], trials[-1]), options={"xatol": 1e-7}).x)
    best = round(best, 5)
    fitted = undula.run(CHANNEL, mesh | {"parameters.n": best}, **study.options("best"))["gauge"]["depth"][:, 0].values
    print(f"Manning's n: {best}; the record was made with {TRUE_N}")

    figure = Figure((11, 4.4), layout="constrained")
    gauge, valley = figure.subplots(1, 2)
    gauge.plot(times / 3600, depths.T, color="0.8", linewidth=1)[0].set_label("trials")
    gauge.plot(times / 3600, measured, "k.", ms=4, label="record")
    gauge.plot(times / 3600, fitted, color="tab:red", label=f"n = {best:.4f}")
    gauge.set(xlabel="time (h)", ylabel="depth (m)", title="The gauge")
    fine = np.linspace(trials[0], trials[-1], 300)
    valley.plot(fine, 100 * misfit(fine), color="tab:blue")
    valley.plot(trials, 100 * misfit(trials), "o", color="tab:blue", label="trials")
    valley.axvline(TRUE_N, color="0.4", linestyle="--", label="true n")
    valley.set(xlabel="Manning's n (s/m$^{1/3}$)", ylabel="RMS misfit (cm)", ylim=(0, None), title="The misfit")
    gauge.legend()
    valley.legend()
    return figure, [
        Check("error of n, relative", abs(best / TRUE_N - 1), 0.02),
        Check("RMS misfit of the final run, in m", np.sqrt(np.mean((fitted - measured) ** 2)), 1.5 * NOISE),
    ]


if __name__ == "__main__":
    conduct("manning", __doc__, work)
