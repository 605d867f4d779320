"""The heat capacity of a particle in a double well against temperature, beside the sum over its levels."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy import interpolate, linalg

import undula

from study import Check, Study, conduct

QUARTIC, QUADRATIC = 0.05, -0.5


def levels() -> NDArray[Any]:
    """The eigenvalues of p² / 2 + V in a basis of sinc functions."""
    x, dx = np.linspace(-8, 8, 241, retstep=True)
    n = np.arange(1, len(x))
    kinetic = linalg.toeplitz([np.pi**2 / 6, *((-1.0) ** n / n**2)]) / dx**2
    return linalg.eigvalsh(kinetic + np.diag(QUARTIC * x**4 + QUADRATIC * x**2))


def from_levels(temperatures: NDArray[Any]) -> NDArray[Any]:
    """C / k = (⟨E²⟩ − ⟨E⟩²) / (kT)²."""
    energies = levels()
    scaled = (energies - energies[0]) / temperatures[:, None]
    weights = np.exp(-scaled) / np.exp(-scaled).sum(axis=1, keepdims=True)
    return np.asarray((weights * scaled**2).sum(axis=1) - (weights * scaled).sum(axis=1) ** 2)


def work(study: Study) -> tuple[Figure, list[Check]]:
    # One run cools through all the temperatures, so there is no need for a sweep.
    overrides = {
        "system.potential": f"{QUARTIC} * x^4 + {QUADRATIC} * x^2",
        "initial.temperature": np.geomspace(2, 0.1, 30) if study.quick else np.geomspace(2, 0.008, 44),
        "initial.keep": False,
    }
    states = undula.run(undula.EXAMPLES / "wigner/thermal.toml", overrides, **study.options("run"))["states"]
    states = states.sortby("beta", ascending=False)
    temperatures = 1 / states["beta"].values
    found = interpolate.CubicSpline(np.log(temperatures), states["energy"])(np.log(temperatures), 1) / temperatures

    figure = Figure((7, 4.6), layout="constrained")
    axes = figure.add_subplot()
    smooth = np.geomspace(temperatures[0], temperatures[-1], 300)
    axes.plot(smooth, from_levels(smooth), color="0.3", linewidth=1, label="sum over levels")
    axes.plot(temperatures, found, "o", ms=4.5, label="Undula: dE / dT of Gibbs states")
    axes.set(xscale="log", xlabel="temperature kT (ħ = m = 1)", ylabel="heat capacity / k", ylim=(0, None))
    axes.set_title("A double well: its tunnelling doublet gives a Schottky peak")
    axes.legend()
    return figure, [Check("largest error of C / k", np.abs(found - from_levels(temperatures)).max(), 2e-3)]


if __name__ == "__main__":
    conduct("heat_capacity", __doc__, work)
