"""Interference of a levitated nanoparticle, in SI units, and the recoil heating that washes it out."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import undula

from study import Check, Study, conduct

HBAR, MASS, OMEGA = 1.054571817e-34, 1e-18, 2 * np.pi * 1e5
WIDTH, FLIGHT, RATE = np.sqrt(HBAR / (2 * MASS * OMEGA)), 1000 / OMEGA, OMEGA / 10


def by_fresnel(positions: NDArray[Any]) -> NDArray[Any]:
    """The density without heating: Fresnel's integral over the wavefunction just after the pulse."""
    x, dx = np.linspace(-1e4 * WIDTH, 1e4 * WIDTH, 4001, retstep=True)
    spread = 1 + 1j * OMEGA * FLIGHT
    psi = (2 * np.pi) ** -0.25 / np.sqrt(WIDTH * spread) * np.exp(-(x**2) / (4 * WIDTH**2 * spread))
    power = 1 / FLIGHT + 1 / (FLIGHT + 1 / RATE)
    psi *= np.exp(-1j * (MASS * power * x**2 / (2 * HBAR) + 0.2 * (x / (1000 * WIDTH)) ** 3))
    # Afterwards a particle goes to magnification * x + length * p / m.
    magnification, length = np.cosh(10), np.cosh(10) * FLIGHT + np.sinh(10) / RATE
    kernel = np.exp(1j * MASS * (magnification * x**2 - 2 * np.outer(positions, x)) / (2 * HBAR * length))
    return np.asarray(MASS / (2 * np.pi * HBAR * length) * np.abs(kernel @ psi * dx) ** 2)


def work(study: Study) -> tuple[Figure, list[Check]]:
    heatings = [0, 1e-4] if study.quick else [0, 1e-5, 1e-4, 1e-3]
    figure = Figure((10, 3.8), layout="constrained")
    growth, fringes = figure.subplots(1, 2)
    error = np.nan
    for heating in heatings:
        run = undula.run(
            undula.EXAMPLES / "wigner/levitated.toml",
            {"parameters.heating": heating},
            **study.options(f"heating_{heating:g}"),
        )
        last, means = run["fringes"].isel(time=-1), run["means"]
        fringes.plot(1e6 * last.x, 1e-6 * last.density_x, label=f"{heating:g} quanta/s")
        if heating == 0:
            growth.semilogy(1e3 * means.time, np.sqrt(means.x_squared - means.x**2))
            exact = by_fresnel(last.x.values)
            error = np.abs(last.density_x.values - exact).max() / exact.max()
    growth.set(
        xlabel="time (ms)", ylabel="standard deviation of x (m)", title="Expansion, refocusing and magnification"
    )
    fringes.set(xlabel="x (µm)", ylabel="probability (1/µm)", xlim=(-2, 0.5), title="The fringes, with recoil heating")
    fringes.legend()
    return figure, [Check("largest error of the density, over its peak", error, 1e-3)]


if __name__ == "__main__":
    conduct("levitation", __doc__, work)
