"""A metasurface library: the phase and the transmission of titania pillars on glass, against radius and height.

The rigorous coupled-wave analysis of the same lattice checks them.
"""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy import special

import undula

from study import Check, Study, conduct

PERIOD, WAVELENGTH, TITANIA, GLASS = 0.32, 0.633, 2.4, 1.46  # Lengths in µm.
SOURCE, MONITOR = -0.15, 0.95

CELL = {
    "solver": "maxwell",
    "units": "um",
    "parameters": {"radius": 0.1, "height": 0.6},
    "mesh": {"lower": [-PERIOD / 2, -PERIOD / 2, -0.2], "upper": [PERIOD / 2, PERIOD / 2, 1], "spacing": 0.01},
    "time": {"end": 3000, "decay": 1e-5},
    "boundary": {"x": "periodic", "y": "periodic"},
    "symmetry": {"x": "pec", "y": "pmc"},
    "material": {"glass": {"index": GLASS}, "titania": {"index": TITANIA}},
    "object": [
        {"shape": "box", "lower": [-1, -1, -1], "upper": [1, 1, 0], "material": "glass"},
        {
            "shape": "cylinder",
            "center": [0, 0, "height / 2"],
            "radius": "radius",
            "height": "height",
            "material": "titania",
        },
    ],
    "source": {
        "light": {
            "kind": "plane_wave",
            "position": SOURCE,
            "direction": "+z",
            "polarization": "x",
            "signal": {"kind": "pulse", "wavelength_band": [0.6, 0.67]},
        }
    },
    "monitor": {"through": {"kind": "diffraction", "position": MONITOR, "wavelengths": [WAVELENGTH]}},
}


def coupled_waves(radius: float, heights: NDArray[Any], orders: int) -> NDArray[Any]:
    """The amplitude that passes from the pillars' feet to their tops, scaled so that its square is a share of power."""
    m, n = (grid.ravel() for grid in np.mgrid[-orders : orders + 1, -orders : orders + 1])
    count, one = len(m), np.eye(len(m))
    apart = np.maximum(2 * np.pi * radius / PERIOD * np.hypot(m[:, None] - m, n[:, None] - n), 1e-9)
    disc = 2 * np.pi * (radius / PERIOD) ** 2 * special.j1(apart) / apart
    epsilon = one + (TITANIA**2 - 1) * disc
    # Across the pillar's wall it is D that is continuous, so 1 / ε is expanded there (Li 1996; Popov and Nevière 2000).
    angle = np.arctan2(*np.meshgrid(*[np.fft.fftfreq(256) + 1 / 512] * 2, indexing="ij")[::-1])
    jump = epsilon - np.linalg.inv(one + (TITANIA**-2 - 1) * disc)

    def along_normal(product: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(jump @ (np.fft.fft2(product).real / product.size)[m[:, None] - m, n[:, None] - n])

    xx, xy = along_normal(np.cos(angle) ** 2), along_normal(np.cos(angle) * np.sin(angle))
    kx, ky = np.diag(m * WAVELENGTH / PERIOD), np.diag(n * WAVELENGTH / PERIOD)

    def curl_of_h(ex: NDArray[Any], ey: NDArray[Any], mixed: NDArray[Any]) -> NDArray[Any]:
        return np.block([[-kx @ ky - mixed, kx @ kx - ey], [ex - ky @ ky, ky @ kx + mixed]])

    inverse = np.linalg.inv(epsilon)
    to_e = np.block([[kx @ inverse @ ky, one - kx @ inverse @ kx], [ky @ inverse @ ky - one, -ky @ inverse @ kx]])
    to_h = curl_of_h(epsilon - xx, epsilon - jump + xx, -xy)
    squares, e = np.linalg.eig(to_e @ to_h)
    kz = np.sqrt(squares + 0j)
    kz = np.where(kz.imag < -1e-9, -kz, kz)
    h = to_h @ e / kz

    def admittance(index: float) -> NDArray[Any]:
        own = np.sqrt(index**2 - np.diag(kx) ** 2 - np.diag(ky) ** 2 + 0j)
        return np.asarray(curl_of_h(index**2 * one, index**2 * one, 0 * one) / np.tile(own, 2))

    below, above = admittance(GLASS), admittance(1)
    incident = np.concatenate([2 * below[:, count // 2], np.zeros(2 * count)])
    found = []
    for height in heights:
        turn = np.exp(2j * np.pi * kz * height / WAVELENGTH)
        faces = np.block([[below @ e + h, (below @ e - h) * turn], [(above @ e - h) * turn, above @ e + h]])
        up, down = np.split(np.linalg.solve(faces, incident), 2)
        found.append(e[count // 2] @ (up * turn + down) / np.sqrt(GLASS))
    return np.array(found)


def work(study: Study) -> tuple[Figure, list[Check]]:
    radii = np.linspace(0.04, 0.12, 3 if study.quick else 17).round(4)
    heights = np.linspace(0.4, 0.8, 2 if study.quick else 5).round(4)
    mesh = {"mesh.spacing": 0.016} if study.quick else {}
    library = undula.sweep(CELL, mesh, vary={"radius": radii, "height": heights}, **study.options("library"))
    at_monitor = library["through"]["amplitude"].values.reshape(len(radii), len(heights))
    found = at_monitor * np.exp(-2j * np.pi * (MONITOR - heights - GLASS * SOURCE) / WAVELENGTH) / np.sqrt(GLASS)
    expected = np.array([coupled_waves(radius, heights, 5) for radius in radii])

    figure = Figure((11, 4.4), layout="constrained")
    phase, power = figure.subplots(1, 2)
    for n, height in enumerate(heights):
        delay = np.unwrap(np.angle(found[:, n] / found[0, n]))
        phase.plot(1000 * radii, delay / np.pi, f"C{n}", label=f"{1000 * height:.0f} nm high")
        phase.plot(1000 * radii, (delay + np.angle(expected[:, n] / found[:, n])) / np.pi, f"C{n}.")
        power.plot(1000 * radii, abs(found[:, n]) ** 2, f"C{n}", 1000 * radii, abs(expected[:, n]) ** 2, f"C{n}.")
    phase.plot([], [], "k.", label="coupled waves")
    phase.set(xlabel="radius (nm)", ylabel="phase / π", title=f"Titania pillars at {1000 * WAVELENGTH:.0f} nm")
    power.set(xlabel="radius (nm)", ylabel="transmission", ylim=(0, 1.05))
    phase.legend()
    return figure, [
        Check("largest error of the complex amplitude", abs(found - expected).max(), 0.15 if study.quick else 0.06)
    ]


if __name__ == "__main__":
    conduct("metasurface", __doc__, work)
