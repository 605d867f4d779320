"""A pulse of force that moves a particle from one well to the other, and leaves it at rest there.

Schrödinger's equation, integrated in a basis of sinc functions, checks the fidelity of the pulse that is found.
"""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy import integrate, interpolate, linalg, optimize

import undula

from study import Check, Study, conduct

QUARTIC, WELL, DURATION, STRONGEST = 0.05, 2, 10, 2.5
CURVATURE = 8 * QUARTIC * WELL**2
WIDTH = (4 * CURVATURE) ** -0.25  # Of the ground state in a parabola that fits a well.
TIMES = np.linspace(0, DURATION, 25)


def double_well(cells: int) -> dict[str, Any]:
    target = f"2 * exp(-(x - {WELL})^2 / {2 * WIDTH**2} - {2 * WIDTH**2} * p^2)"  # Its mean is the fidelity.
    return {
        "solver": "wigner",
        "mesh": {"lower": [-9, -11], "upper": [9, 11], "cells": [cells, cells]},
        "time": {"end": DURATION, "step": DURATION / 120},
        "scheme": {"order": 4},
        "signal": {"force": {"file": 0 * TIMES, "times": TIMES}},
        "system": {"potential": f"{QUARTIC} * (x^2 - {WELL**2})^2 - force * x", "vacuum_width": WIDTH},
        "initial": {"center": [-WELL, 0]},
        "monitor": {"means": {"kind": "expectation", "every": TIMES[1], "observables": {"fidelity": target}}},
    }


def fidelity_by_schrodinger(force: NDArray[Any]) -> float:
    x, dx = np.linspace(-8, 8, 81, retstep=True)
    n = np.arange(1, len(x))
    still = linalg.toeplitz([np.pi**2 / 6, *((-1.0) ** n / n**2)]) / dx**2 + np.diag(QUARTIC * (x**2 - WELL**2) ** 2)
    left, right = (np.exp(-((x - centre) ** 2) / (4 * WIDTH**2)) + 0j for centre in (-WELL, WELL))
    pulse = interpolate.CubicSpline(TIMES, force)
    path = integrate.solve_ivp(lambda t, psi: -1j * (still @ psi - pulse(t) * x * psi), (0, DURATION), left, rtol=1e-8)
    return float(abs(right @ path.y[:, -1] / (right @ right)) ** 2)


def work(study: Study) -> tuple[Figure, list[Check]]:
    simulation = undula.Simulation(double_well(128 if study.quick else 256))
    at_the_end = TIMES == DURATION

    def infidelity(force: NDArray[Any]) -> tuple[float, NDArray[Any]]:
        run, pullback = simulation.vjp({"signal.force.file": force})
        return 1 - float(run["means"].fidelity[-1]), -pullback({"means.fidelity": at_the_end})["signal.force.file"]

    limits: Any = {"maxfun": 12 if study.quick else 80}
    guess = 1.5 * np.sin(2 * np.pi * TIMES / DURATION)
    found = optimize.minimize(
        infidelity, guess, jac=True, bounds=optimize.Bounds(-STRONGEST, STRONGEST), options=limits
    )
    run = simulation.run({"signal.force.file": found.x, "monitor.end": {"kind": "snapshot"}})

    figure = Figure((11, 3.6), layout="constrained")
    pulse, motion, state = figure.subplots(1, 3)
    pulse.plot(TIMES, guess, "0.7", TIMES, found.x, ".-")
    pulse.set(xlabel="time", ylabel="force", title="The first guess, and the pulse")
    run["means"].x.plot(ax=motion)
    motion.set(title=f"Fidelity {1 - found.fun:.4f}")
    run["end"].W[-1].plot(ax=state, x="x", add_colorbar=False)
    return figure, [
        Check("infidelity", found.fun, 0.03 if study.quick else 0.005),
        Check("its difference from Schrödinger's", abs(1 - found.fun - fidelity_by_schrodinger(found.x)), 1e-3),
    ]


if __name__ == "__main__":
    conduct("well_transfer", __doc__, work)
