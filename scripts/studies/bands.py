"""The photonic bands of a square lattice of rods, with E along them, against an expansion in plane waves."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy import linalg, special

import undula

from study import Check, Study, conduct

CORNERS = {"Γ": (0, 0), "X": (0.5, 0), "M": (0.5, 0.5)}
PATH = ["Γ", "X", "M", "Γ"]


def along_path(count: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Positions from 0 to 3 along the edge of the irreducible zone, `count` to a side, and their wave vectors."""
    s = np.linspace(0, 3, 3 * count + 1)
    corners = np.array([CORNERS[name] for name in PATH])
    return s, np.column_stack([np.interp(s, range(4), component) for component in corners.T])


def plane_wave_bands(vectors: NDArray[Any], permittivity: float, radius: float) -> NDArray[Any]:
    """The lowest f of |k + G|² E(G) = f² Σ ε(G − G′) E(G′), with the period as the unit of length."""
    lattice = np.mgrid[-7:8, -7:8].reshape(2, -1).T
    x = 2 * np.pi * radius * np.linalg.norm(lattice[:, None] - lattice, axis=-1) + 1e-12
    inverse = linalg.inv(np.eye(len(x)) + (permittivity - 1) * np.pi * radius**2 * 2 * special.j1(x) / x)
    lengths = np.linalg.norm(vectors[:, None] + lattice, axis=-1)
    return np.sqrt(np.abs([linalg.eigvalsh(inverse * np.outer(k, k), subset_by_index=(0, 5)) for k in lengths]))


def work(study: Study) -> tuple[Figure, list[Check]]:
    s, vectors = along_path(1 if study.quick else 8)
    cases = [{"parameters.kx": kx, "parameters.ky": ky} for kx, ky in vectors]
    runs = undula.sweep(undula.EXAMPLES / "maxwell/bands.toml", cases=cases, **study.options("runs"))
    modes = runs["modes"]
    # The lattice has no losses, so whatever decays is an artefact of the fit.
    found = modes["frequency"].where(abs(modes["q"]) > 1e3).values

    crystal = runs.cases[0].input
    rods = crystal["material"]["alumina"]["permittivity"], crystal["object"][0]["radius"]
    lowest, highest = crystal["monitor"]["modes"]["band"]
    exact = plane_wave_bands(vectors, *rods)
    apart = np.nan_to_num(np.abs(found[:, :, None] - exact[:, None, :]), nan=np.inf)
    wanted = (exact > 1.05 * lowest) & (exact < 0.95 * highest)
    checks = [
        Check("farthest mode from a band, relative", np.nanmax(apart.min(axis=2) / found), 0.01),
        Check("farthest band from a mode, relative", (apart.min(axis=1)[wanted] / exact[wanted]).max(), 0.01),
    ]

    # The first band peaks at M, and the second is lowest at X.
    below = np.nanmin(found[s == 2])
    above = np.nanmin(np.where(found > below, found, np.nan))
    print(f"band gap: {below:.4f} to {above:.4f}; by plane waves, {exact[:, 0].max():.4f} to {exact[:, 1].min():.4f}")

    figure = Figure((6.5, 5), layout="constrained")
    axes = figure.add_subplot()
    fine, vectors = along_path(4 if study.quick else 24)
    lines = axes.plot(fine, plane_wave_bands(vectors, *rods), color="0.55", linewidth=1)
    dots = axes.plot(s, found, "o", color="tab:blue", ms=4.5, clip_on=False)
    gap = axes.axhspan(below, above, color="gold", alpha=0.3, linewidth=0)
    axes.set(xlim=(0, 3), ylim=(0, highest), xlabel="wave vector", ylabel="frequency (c / period)")
    axes.set_title(f"Rods of ε = {rods[0]} and radius {rods[1]} on a square lattice")
    axes.set_xticks(range(4), PATH)
    axes.grid(axis="x")
    axes.legend([dots[0], lines[0], gap], ["Undula", "plane waves", "band gap"], loc="lower center")
    return figure, checks


if __name__ == "__main__":
    conduct("bands", __doc__, work)
