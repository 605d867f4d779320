"""The observed order of all four solvers, each against an exact solution."""

from typing import Any

from matplotlib.figure import Figure

import undula

from study import Check, Study, conduct

DOUBLE = {"precision": "double"}

BOX_MODE = {
    "Ez": "sin(pi * x) * sin(2 * pi * y) * cos(w * t)",
    "Hx": "-2 * pi / w * sin(pi * x) * cos(2 * pi * y) * sin(w * t)",
    "Hy": "pi / w * cos(pi * x) * sin(2 * pi * y) * sin(w * t)",
}
METAL_BOX = {
    "solver": "maxwell",
    "parameters": {"w": "sqrt(5) * pi"},
    "mesh": {"lower": [0, 0], "upper": [1, 1], "cells": 16},
    "time": {"end": 1},
    "run": DOUBLE,
    "boundary": {"all": "pec"},
    "initial": BOX_MODE,
    "exact": {"Ez": BOX_MODE["Ez"]},
}

# The dip of the surface holds the water on its circles: g dh/dr = v² / r.
VORTEX = {
    "solver": "shallow_water",
    "parameters": {"spin": "exp((1 - x^2 - y^2) / 2)", "h": "1 - spin^2 / (2 * 9.81)"},
    "mesh": {"lower": [-6, -6], "upper": [6, 6], "cells": 32},
    "time": {"end": 0.5},
    "run": DOUBLE,
    "boundary": {"all": "periodic"},
    "initial": {"depth": "h", "velocity_x": "-y * spin", "velocity_y": "x * spin"},
    "exact": {"depth": "h"},
}

OSCILLATOR = {
    "solver": "wigner",
    "mesh": {"lower": [-8, -8], "upper": [8, 8], "cells": 64},
    "time": {"end": 2, "step": 0.2},
    "system": {"potential": "x^2 / 2"},
    "initial": {"center": [2, 0]},
    "exact": {"W": "exp(-(x - 2 * cos(t))^2 - (p + 2 * sin(t))^2) / pi"},
}

# Each solver's problem and input, and the order and overrides of each scheme.
PROBLEMS: dict[str, tuple[str, Any, dict[int, dict[str, Any]]]] = {
    "wave": ("a drum's mode", undula.EXAMPLES / "wave/drum.toml", {2: {}}),
    "maxwell": ("a mode of a metal box", METAL_BOX, {2: {}}),
    "shallow_water": ("a steady vortex", VORTEX, {2: {}}),
    "wigner": ("a coherent state", OSCILLATOR, {2: {"scheme.order": 2}, 4: {"scheme.order": 4}}),
}


def work(study: Study) -> tuple[Figure, list[Check]]:
    figure = Figure((10, 7.5), layout="constrained")
    checks = []
    for axes, (solver, (problem, source, schemes)) in zip(figure.subplots(2, 2).flat, PROBLEMS.items(), strict=True):
        for order, overrides in schemes.items():
            table = undula.converge(
                source,
                overrides,
                levels=3 if study.quick else 4,
                refine="time" if solver == "wigner" else "both",  # Wigner's error in space is already at rounding.
                **study.options(f"{solver}_{order}"),
            ).table.isel(field=0)
            steps, errors, observed = table["step"].values, table["error"].values, float(table["order"][-1])
            axes.loglog(steps, errors, "o-", label=f"{table['field'].item()}: order {observed:.2f}")
            axes.loglog(steps, 0.5 * errors[-1] * (steps / steps[-1]) ** order, ":", color="0.4")
            checks.append(Check(f"{solver}: order {observed:.2f}, short of {order} by", max(order - observed, 0), 0.1))
        axes.set(xlabel="time step", ylabel="relative L2 error", title=f"{solver}: {problem}")
        axes.set_xticks(steps, [f"{step:.3g}" for step in steps])
        axes.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
        axes.legend(title="dotted: the scheme's order", title_fontsize="small")
    return figure, checks


if __name__ == "__main__":
    conduct("convergence", __doc__, work)
