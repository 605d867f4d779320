"""A 3D splitter in 220 nm of silicon, from a grey slab to splitter.gds, whose polygons are then run afresh."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

import undula

from study import Check, Study, conduct
from topology import Descent

OXIDE, SILICON = 1.444**2, 3.48**2
SIDE, HEIGHT, WIDTH, ARM, FEATURE = 2.0, 0.22, 0.5, 0.6, 0.15  # In µm.
WAVELENGTHS = [1.52, 1.55, 1.58]


def slab(material: str, x: tuple[float, float], y: float, width: float) -> dict[str, Any]:
    lower, upper = [x[0], y - width / 2, -HEIGHT / 2], [x[1], y + width / 2, HEIGHT / 2]
    return {"shape": "box", "lower": lower, "upper": upper, "material": material}


GUIDES = [slab("silicon", (-3, -SIDE / 2), 0, WIDTH), *(slab("silicon", (SIDE / 2, 3), y, WIDTH) for y in (-ARM, ARM))]


def splitter(spacing: float) -> dict[str, Any]:
    pulse = {"kind": "pulse", "wavelength_band": [1.35, 1.8]}
    return {
        "solver": "maxwell",
        "units": "um",
        "background": "oxide",
        "mesh": {"lower": [-1.4, -1.3, -0.6], "upper": [1.4, 1.3, 0.6], "spacing": spacing},
        "time": {"end": 800, "decay": 1e-5},
        "symmetry": {"y": "pec", "z": "pmc"},
        "material": {name: {"permittivity": SILICON} for name in ("silicon", "design")}
        | {"oxide": {"permittivity": OXIDE}},
        "object": [*GUIDES, slab("design", (-SIDE / 2, SIDE / 2), 0, SIDE)],
        "source": {
            "in": {
                "kind": "mode",
                "lower": [-1.3, -0.9, -0.6],
                "upper": [-1.3, 0.9, 0.6],
                "direction": "+x",
                "signal": pulse,
            }
        },
        "monitor": {
            "arm": {"kind": "modes", "lower": [1.3, 0, -0.6], "upper": [1.3, 1.3, 0.6], "wavelengths": WAVELENGTHS}
        },
    }


def work(study: Study) -> tuple[Figure, list[Check]]:
    spacing = 0.1 if study.quick else 0.025
    count = round(SIDE / spacing)
    origin = ((spacing - SIDE) / 2,) * 2
    simulation = undula.Simulation(splitter(spacing))
    solve = undula.jax.function(simulation, ["arm.forward"])

    def both_arms(density: Any) -> Any:
        permittivity = {
            "file": OXIDE + (SILICON - OXIDE) * density,
            "origin": origin,
            "spacing": spacing,
            "outside": "edge",
        }
        return 2 * solve({"material.design.permittivity": permittivity})["arm.forward"][:, 0]

    descent = Descent(
        lambda density: undula.design.worst_case(1.02 - both_arms(density), 0.02),
        max(FEATURE / spacing, 2),
        lambda density: (density + density[::-1]) / 2,
    )
    filtered = descent.run((count, count), 1 if study.quick else 15)
    path = study.arguments.output / "splitter.gds"
    undula.design.write_gds(path, filtered, spacing, origin)
    polygons = undula.layout.objects(path, [undula.layout.Layer(1, "silicon", -HEIGHT / 2, HEIGHT / 2)])
    band = np.linspace(1.48, 1.62, 15)
    made = undula.Simulation(splitter(spacing) | {"object": GUIDES + polygons}, {"monitor.arm.wavelengths": band}).run()
    passed = 10 * np.log10(2 * made["arm"].forward.values[:, 0])

    figure = Figure((11, 3.8), layout="constrained")
    progress, shape, spectrum = figure.subplots(1, 3)
    progress.semilogy(descent.history)
    progress.set(xlabel="gradient", ylabel="power lost, and 2% more")
    for polygon in polygons:
        shape.fill(*np.transpose(polygon["vertices"]), "0.2", linewidth=0)
    shape.set(aspect=1, xlabel="x (µm)", ylabel="y (µm)", title="splitter.gds")
    spectrum.plot(1000 * band, passed, label="the file's polygons")
    designed = 10 * np.log10(both_arms(undula.design.smoothed_projection(filtered)))
    spectrum.plot(1000 * np.array(WAVELENGTHS), designed, "o", label="the density")
    spectrum.set(xlabel="wavelength (nm)", ylabel="both arms together (dB)")
    spectrum.legend()
    worst = -np.interp(WAVELENGTHS, band, passed).min()
    return figure, [Check("excess loss of the file's polygons, in dB", worst, 1.5 if study.quick else 0.5)]


if __name__ == "__main__":
    conduct("splitter", __doc__, work)
