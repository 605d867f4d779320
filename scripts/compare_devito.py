#!/usr/bin/env python3
"""Times the wave solver's standard cases in Undula and in Devito, on the same cores and in single precision.

    scripts/compare_devito.py [CORES]

It needs a build, and `pip install devito`. Devito tunes its own blocks, and has a sponge where Undula has a PML, which
is more work.
"""

import importlib
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from compare_cpu import undula_rate

LAYER, SPACING, STEP = 20, 10.0, 1e-3
CASES = [(2, 4096, 2, 480), (2, 4096, 8, 240), (3, 256, 8, 240)]  # Axes, cells, order and steps.


def devito_rate(axes: int, cells: int, order: int, steps: int) -> float:
    devito = importlib.import_module("devito")
    whole = cells + 2 * LAYER
    grid = devito.Grid(shape=(whole + 1,) * axes, extent=(whole * SPACING,) * axes)
    places = np.meshgrid(*[np.linspace(0, 1, whole + 1)] * axes, indexing="ij", sparse=True)
    slowness, damping = devito.Function(name="m", grid=grid), devito.Function(name="damp", grid=grid)
    slowness.data[:] = (2000 + 1000 * places[-1] + 400 * np.sin(12 * places[-1]) * np.cos(17 * places[0])) ** -2.0
    damping.data[:] = 1e-5 * sum(np.maximum(0, np.abs(x - 0.5) * whole - cells / 2) ** 2 / LAYER**2 for x in places)
    u = devito.TimeFunction(name="u", grid=grid, time_order=2, space_order=order)
    u.data[:] = 1.5 + np.sin(40 * sum(places))

    def points(name: str, shares: Any) -> Any:
        coordinates = np.outer(shares, [whole * SPACING] * axes) + 3
        return devito.SparseTimeFunction(
            name=name, grid=grid, npoint=len(shares), nt=steps + 1, coordinates=coordinates
        )

    shot, gather = points("shot", np.array([0.5])), points("gather", np.linspace(0.2, 0.8, 100))
    update = devito.Eq(u.forward, devito.solve(slowness * u.dt2 - u.laplace + damping * u.dt, u.forward))
    terms = [update, shot.inject(field=u.forward, expr=shot * STEP**2 / slowness), gather.interpolate(expr=u)]
    summary = devito.Operator(terms, subs=grid.spacing_map).apply(time_m=1, time_M=steps, dt=STEP, autotune=True)
    if not np.isfinite(u.data).all():
        raise RuntimeError("Devito's field is not finite")
    return float(whole**axes * steps / sum(section.time for section in summary.values()))


def main() -> None:
    cores = int(sys.argv[1]) if len(sys.argv) > 1 else len(os.sched_getaffinity(0))
    os.environ |= {"DEVITO_LANGUAGE": "openmp", "DEVITO_LOGGING": "WARNING", "OMP_NUM_THREADS": str(cores)}
    for axes, cells, order, steps in CASES:
        settings = [f"parameters.n={cells}", f"parameters.steps={steps}", f"scheme.order={order}"]
        with tempfile.TemporaryDirectory() as folder:
            ours = undula_rate("wave" if axes == 2 else "wave_3d", settings, Path(folder), cores)
        theirs = devito_rate(axes, cells, order, steps)
        print(f"{cells}^{axes}, order {order}: Undula {ours / 1e6:.0f}, Devito {theirs / 1e6:.0f} Mcell/s")


if __name__ == "__main__":
    main()
