"""The mode converter of Schubert et al. (2022): from a guide's lowest mode to its second, within 1.6 µm square.

The design is binary, on pixels of 10 nm, with no line or gap under 100 nm. It is written to converter.csv, x first.
"""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

import undula

from study import Check, Study, conduct
from topology import Descent, narrow_pixels, repaired

OXIDE, SILICON, SIDE, FEATURE = 2.25, 12.25, 1.6, 0.1  # Lengths in µm.
WAVELENGTHS = [1.265, 1.27, 1.275, 1.285, 1.29, 1.295]
KEY = "material.design.permittivity"


def converter(pixel: float) -> dict[str, Any]:
    """Ez lies at the pixels' centres."""
    x, y = 1.04 + pixel / 2, 0.88 + pixel / 2

    def window(at: float) -> dict[str, Any]:
        return {"lower": [at, -y], "upper": [at, y]}

    pulse = {"kind": "pulse", "wavelength_band": [1.1, 1.5]}
    return {
        "solver": "maxwell",
        "units": "um",
        "background": "oxide",
        "mesh": {"lower": [-x, -y], "upper": [x, y], "spacing": pixel},
        "time": {"end": 1000, "decay": 1e-5},
        "material": {name: {"permittivity": SILICON} for name in ("silicon", "design")}
        | {"oxide": {"permittivity": OXIDE}},
        "object": [
            {"shape": "box", "lower": [-2, -0.2], "upper": [2, 0.2], "material": "silicon"},
            {"shape": "box", "lower": [-SIDE / 2] * 2, "upper": [SIDE / 2] * 2, "material": "design"},
        ],
        "source": {"in": {"kind": "mode", "direction": "+x", "signal": pulse} | window(-1.0)},
        "monitor": {
            "back": {"kind": "modes", "wavelengths": WAVELENGTHS} | window(-0.9),
            "out": {"kind": "modes", "wavelengths": WAVELENGTHS, "count": 3} | window(0.96),  # Ez, Hz, then Ez again.
        },
    }


def values_of(density: Any) -> dict[str, Any]:
    pixel = SIDE / len(density)
    placing = {"origin": [(pixel - SIDE) / 2] * 2, "spacing": pixel, "outside": "edge"}
    return {KEY: {"file": OXIDE + (SILICON - OXIDE) * density} | placing}


def work(study: Study) -> tuple[Figure, list[Check]]:
    pixel = 0.04 if study.quick else 0.01
    simulation = undula.Simulation(converter(pixel))
    solve = undula.jax.function(simulation, ["out.forward", "back.backward"])

    def powers(density: Any) -> tuple[Any, Any]:
        found = solve(values_of(density))
        return found["out.forward"][:, 2], found["back.backward"][:, 0]

    def loss(density: Any) -> Any:
        converted, reflected = powers(density)
        return undula.design.worst_case(1 - converted + 4 * reflected, 0.02)

    count = round(SIDE / pixel)
    descent = Descent(loss, 1.1 * FEATURE / pixel)
    solid = repaired(descent.run((count, count), 6 if study.quick else 50) > 0.5, FEATURE / pixel)
    np.savetxt(study.arguments.output / "converter.csv", solid.T, "%d", ",")
    converted, reflected = (10 * np.log10(each) for each in powers(solid.astype(float)))

    figure = Figure((11, 3.8), layout="constrained")
    progress, shape, field = figure.subplots(1, 3)
    progress.semilogy(descent.history)
    progress.set(xlabel="gradient", ylabel="power lost, and 4 × that reflected")
    shape.imshow(solid, "binary", origin="lower", extent=(-SIDE / 2, SIDE / 2) * 2)
    shape.set(xlabel="x (µm)", ylabel="y (µm)", title=f"{converted.min():.2f} dB, reflecting {reflected.max():.1f} dB")
    tone = {"kind": "frequency_field", "fields": ["Ez"], "wavelengths": [1.28]}
    ez = simulation.run(values_of(solid.astype(float)) | {"monitor.tone": tone})["tone"].Ez.real.squeeze()
    ez.plot(ax=field, add_colorbar=False, levels=16)
    field.set(aspect=1, title="Ez at 1280 nm")
    return figure, [
        Check("loss at the worst wavelength, in dB", -converted.min(), 1 if study.quick else 0.3),
        Check("reflection at the worst wavelength, in dB", reflected.max(), -18 if study.quick else -25),
        Check("pixels in lines or gaps under 100 nm", narrow_pixels(solid, FEATURE / pixel), 0),
    ]


if __name__ == "__main__":
    conduct("mode_converter", __doc__, work)
