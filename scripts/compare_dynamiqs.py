#!/usr/bin/env python3
"""Times a lossy anharmonic oscillator in dynamiqs and in Undula, in this process and on one device.

    scripts/compare_dynamiqs.py [QUANTA...]

A coherent state of n quanta makes four turns in V = x² / 2 + 0.03 x⁴ / n, and loses a third of its energy. Undula is
timed with its trial runs, and again on the mesh that those chose. dynamiqs is given its count of states, and is timed
once it has compiled. Each error is the largest in the means of x and p at eight times, against Undula's result
extrapolated to a step of zero.
"""

import importlib
import sys
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

import undula

END, LOSS = 8 * np.pi, 0.016
TIMES = np.linspace(0, END, 9)
MOST_QUANTA = 1000  # Past this, Undula is given its mesh, and dynamiqs is timed over the start of the run alone.


def in_undula(quanta: int, keys: dict[str, Any]) -> tuple[NDArray[Any], float, undula.Simulation]:
    case = {
        "solver": "wigner",
        "time": {"end": END},
        "system": {"potential": f"x^2 / 2 + 0.03 / {quanta} * x^4"},
        "environment": {"photon_loss": LOSS},
        "initial": {"center": [np.sqrt(2 * quanta), 0]},
        "monitor": {"means": {"kind": "expectation", "every": TIMES[1]}},
    }
    start = time.perf_counter()
    simulation = undula.Simulation(case, keys)
    means = simulation.run(progress=False)["means"]
    return np.array([means.x, means.p]), time.perf_counter() - start, simulation


def in_dynamiqs(quanta: int, share: float) -> tuple[NDArray[Any], float]:
    dq = importlib.import_module("dynamiqs")
    dq.set_precision("double")
    states = round(1.06 * quanta + 7 * np.sqrt(quanta) + 12)
    a = dq.destroy(states)
    x, p = (a + a.dag()) / np.sqrt(2), 1j * (a.dag() - a) / np.sqrt(2)
    hamiltonian = a.dag() @ a + 0.03 / quanta * (x @ x @ x @ x)
    logs = np.cumsum(np.r_[-quanta, np.log(quanta / np.arange(1, states))])
    ket = np.exp(logs / 2)[:, None].astype(complex)
    method = dq.method.Tsit5(rtol=1e-5, atol=1e-6, max_steps=10**7)

    def solve(times: NDArray[Any]) -> NDArray[Any]:
        options = {"exp_ops": [x, p], "method": method, "save_states": False, "progress_meter": False}
        return np.asarray(dq.mesolve(hamiltonian, [np.sqrt(LOSS) * a], ket, times, **options).expects.real)

    solve(1e-9 * TIMES)
    start = time.perf_counter()
    return solve(share * TIMES), time.perf_counter() - start


def compare(quanta: int) -> None:
    reach = 1.26 * np.sqrt(2 * quanta)
    given = {"mesh.lower": [-reach] * 2, "mesh.upper": [reach] * 2, "mesh.cells": 4096}
    given |= {"scheme.order": 4, "time.step": END / 1024}
    found, seconds, simulation = in_undula(quanta, given if quanta > MOST_QUANTA else {})
    step = simulation.step
    assert step is not None
    chosen = mesh_of(simulation) | {"scheme.order": 4, "time.step": step}
    again = in_undula(quanta, chosen)[1]
    exact = found + (in_undula(quanta, chosen | {"time.step": step / 2})[0] - found) * 16 / 15
    size = f"{simulation.shape} and {END / step:.0f} steps"
    report(quanta, f"the grid, {size}, {seconds:.2f} s at first", again, found - exact)
    if quanta <= MOST_QUANTA:
        means, seconds = in_dynamiqs(quanta, 1)
        report(quanta, "dynamiqs", seconds, means - exact)
    else:
        print(f"{quanta} quanta, dynamiqs, for the first 0.02% of the run: {in_dynamiqs(quanta, 2e-4)[1]:.2f} s")
    if quanta <= 100:
        means, seconds, _ = in_undula(quanta, mesh_of(simulation) | {"system.terms": 0, "time.step": TIMES[1]})
        report(quanta, "number states", seconds, means - exact)


def report(quanta: int, name: str, seconds: float, errors: NDArray[Any]) -> None:
    print(f"{quanta} quanta, {name}: {seconds:.2f} s, off by {np.abs(errors).max():.1e}", flush=True)


def mesh_of(simulation: undula.Simulation) -> dict[str, Any]:
    axes = simulation.coords.values()
    return {
        "mesh.lower": [axis[0] for axis in axes],
        "mesh.upper": [2 * axis[-1] - axis[-2] for axis in axes],
        "mesh.cells": [len(axis) for axis in axes],
    }


if __name__ == "__main__":
    in_undula(1, {"time.end": 0.1})  # It starts the device.
    for each in [int(word) for word in sys.argv[1:]] or [10, 100, 1000, 10000]:
        compare(each)
