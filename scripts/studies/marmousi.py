"""Waveform inversion of the Marmousi model from a smooth start, over three bands. --data holds marmousi/.

The records are made by the same scheme as the inversion uses, and have no noise.
"""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy import ndimage, optimize

import undula

from study import Check, Study, conduct

SEA_BED, SLOWEST, FASTEST = 440, 1000, 4800


def survey(shape: tuple[int, ...], spacing: float, shots: int, frequency: float) -> undula.Simulation:
    depth, length = (spacing * (count - 1) for count in shape)
    receivers = {"from": [0, spacing], "to": [length, spacing], "count": (shape[1] + 1) // 2}
    return undula.Simulation(
        {
            "solver": "wave",
            "mesh": {"lower": [0, 0], "upper": [length, depth], "spacing": spacing},
            "time": {"end": 5},
            "medium": {"speed": 1500, "max_speed": FASTEST},
            "survey": {
                "shots": {"from": [200, spacing], "to": [length - 200, spacing], "count": shots},
                "signal": {"kind": "ricker", "frequency": frequency},
            },
            "monitor": {
                "line": {"kind": "gather", "receivers": receivers, "every": min(round(0.1 / frequency, 3), 0.032)}
            },
        }
    )


def invert(
    simulation: undula.Simulation, observed: NDArray[Any], start: NDArray[Any], scale: NDArray[Any], evaluations: int
) -> tuple[NDArray[Any], list[float]]:
    """L-BFGS on the change of speed over `scale`, which makes up for the weak light at depth."""
    misfits: list[float] = []

    def objective(change: NDArray[Any]) -> tuple[float, NDArray[Any]]:
        speed = np.clip(start + scale * change.reshape(start.shape), SLOWEST, FASTEST)
        run, pullback = simulation.vjp({"medium.speed": speed})
        residual = run["line"].u.values - observed
        misfits.append(float(np.square(residual).sum() / 2))
        slope = pullback({"line.u": residual})["medium.speed"] * (speed > SLOWEST) * (speed < FASTEST)
        return misfits[-1] / misfits[0], (scale * slope).ravel() / misfits[0]

    limits: Any = {"maxfun": evaluations, "ftol": 0, "gtol": 0}
    found = optimize.minimize(objective, np.zeros(start.size), jac=True, method="L-BFGS-B", options=limits)
    return np.clip(start + scale * found.x.reshape(start.shape), SLOWEST, FASTEST), misfits


def work(study: Study) -> tuple[Figure, list[Check]]:
    stride, shots, bands, evaluations = (5, 6, [0.8, 1.2, 1.7], 8) if study.quick else (1, 32, [2.5, 4.5, 7], 30)
    path = study.arguments.data / "marmousi/marmousi_vp_20m_176x851.bin"
    if not path.exists():
        raise undula.InputError(f"there is no {path}; docs/validation.md says where to find it", 2)
    published = np.fromfile(path, "<f4").reshape(851, 176).T.astype(float)
    true, spacing = ndimage.uniform_filter(published, stride)[::stride, ::stride], 20 * stride
    depth = spacing * np.arange(len(true))[:, None]
    start = np.where(depth <= SEA_BED, true, 1 / ndimage.gaussian_filter(1 / true, 300 / spacing))
    scale = (depth > SEA_BED) * depth * 20 / spacing

    figure = Figure((11, 6.5), layout="constrained")
    panels = figure.subplot_mosaic([["start", "misfit"], ["found", "misfit"], ["true", "misfit"]], width_ratios=[3, 1])
    speed = start
    for frequency in bands:
        simulation = survey(true.shape, spacing, shots, frequency)
        observed = simulation.run({"medium.speed": true})["line"].u.values
        speed, misfits = invert(simulation, observed, speed, scale, evaluations)
        at_start = np.square(simulation.run({"medium.speed": start})["line"].u.values - observed).sum() / 2
        panels["misfit"].semilogy(np.array(misfits) / at_start, label=f"{frequency} Hz")
    panels["misfit"].set(xlabel="gradient", ylabel="misfit over that of the start")
    panels["misfit"].legend()
    for name, model in {"start": start, "found": speed, "true": true}.items():
        image = panels[name].imshow(model, "turbo", vmin=SLOWEST, vmax=FASTEST, extent=(0, 17, 3.5, 0))
        panels[name].set(title=name, ylabel="depth (km)")
    figure.colorbar(image, ax=panels["true"], location="bottom", shrink=0.5, label="speed (m/s)")
    before, after = (float(np.linalg.norm((model - true) * (depth <= 2000))) for model in (start, speed))
    return figure, [
        Check("share of the misfit left, in the last band", min(misfits) / at_start, 0.3 if study.quick else 0.05),
        Check("share of the model's error left, in the top 2 km", after / before, 0.9 if study.quick else 2 / 3),
    ]


if __name__ == "__main__":
    conduct("marmousi", __doc__, work)
