"""Scattering by glass spheres of several radii, against the Mie series."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy import special

import undula

from study import Check, Study, conduct


def mie_efficiency(size: NDArray[Any], index: float) -> NDArray[Any]:
    """The scattering cross-section over πr², at each size 2πr / wavelength."""
    n, x = np.arange(1, 21), size[..., None]

    def riccati(bessel: Any, z: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        return z * bessel(n, z), bessel(n, z) + z * bessel(n, z, True)

    (psi, dpsi), (chi, dchi) = riccati(special.spherical_jn, x), riccati(special.spherical_yn, x)
    inner, dinner = riccati(special.spherical_jn, index * x)
    ratios = np.array([dinner / inner / index, dinner / inner * index])  # Of the electric and the magnetic multipoles.
    coefficients = (ratios * psi - dpsi) / (ratios * (psi + 1j * chi) - (dpsi + 1j * dchi))
    return np.asarray(2 / size**2 * ((2 * n + 1) * np.abs(coefficients) ** 2).sum(axis=(0, -1)))


def work(study: Study) -> tuple[Figure, list[Check]]:
    radii = np.array([0.4, 0.5]) if study.quick else np.linspace(0.25, 0.55, 7).round(2)
    runs = undula.sweep(
        undula.EXAMPLES / "maxwell/mie_sphere.toml",
        {"mesh.spacing": 0.1, "time.decay": 1e-6} if study.quick else {},
        vary={"parameters.radius": radii},
        **study.options("runs"),
    )
    index = runs.cases[0].input["material"]["glass"]["index"]
    cross_section = runs["scattered"]["cross_section"]
    sizes = 2 * np.pi * np.outer(radii, cross_section["frequency"])
    found = cross_section.values / (np.pi * radii[:, None] ** 2)
    exact = mie_efficiency(sizes, index)
    error = (np.linalg.norm(found - exact, axis=1) / np.linalg.norm(exact, axis=1)).max()

    figure = Figure((11, 4.4), layout="constrained")
    spectra, collapse = figure.subplots(1, 2)
    smooth = np.linspace(sizes.min(), sizes.max(), 400)
    collapse.plot(smooth, mie_efficiency(smooth, index), color="0.3", linewidth=1, label="Mie series")
    for n, tint in enumerate(colormaps["viridis"](np.linspace(0, 0.9, len(radii)))):
        spectra.plot(cross_section["frequency"], cross_section[n], "o-", color=tint, ms=3, label=f"r = {radii[n]:g}")
        collapse.plot(sizes[n], found[n], "o", color=tint, ms=3.5)
    spectra.set(xlabel="frequency (1 / wavelength)", ylabel="cross-section", title=f"Spheres of index {index}")
    collapse.set(xlabel="2πr / wavelength", ylabel="cross-section / πr²", title="All radii on one curve")
    spectra.legend()
    collapse.legend()
    return figure, [Check("worst spectrum, relative L2", error, 0.1 if study.quick else 0.025)]


if __name__ == "__main__":
    conduct("mie", __doc__, work)
