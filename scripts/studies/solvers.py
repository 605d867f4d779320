"""One example of each solver: the picture in the README."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from PIL import Image

import undula
from undula.plot.canvas import WATER
from undula.plot.terrain import shade

from study import Check, Study, conduct


def show(axes: Axes, field: xr.DataArray, colours: object, low: float, high: float) -> None:
    y, x = (field[dim].values for dim in field.dims)
    extent = (x[0], x[-1], y[0], y[-1])
    picture = axes.imshow(field, origin="lower", extent=extent, vmin=low, vmax=high, interpolation="bicubic", zorder=1)
    picture.set(cmap=colours)


def light(axes: Axes, study: Study) -> None:
    """The ring's mode of highest Q, as it rings on after the pulse."""
    overrides = {
        "mesh.spacing": 0.1 if study.quick else 0.05,
        "source.kick.signal.band": [0.165, 0.185],
        "time.end": 700,
        "monitor": {"end": {"kind": "snapshot", "fields": ["Ez"]}},
    }
    field = undula.run(undula.EXAMPLES / "maxwell/ring.toml", overrides, **study.options("ring"))["end"]["Ez"][-1]
    top = 0.9 * float(abs(field).max())
    show(axes, field, "RdBu_r", -top, top)
    for radius in (1, 2):
        axes.add_patch(Circle((0, 0), radius, fill=False, color="0.2", linewidth=0.8, zorder=2))
    axes.set(xlim=(-3.9, 3.9), ylim=(-2.6, 2.6))


def sound(axes: Axes, study: Study) -> None:
    overrides = {
        "source.shot.signal": {"kind": "continuous", "frequency": 20},
        "time.end": 1.5,
        "boundary.y_lower": "pml",
        "monitor": {"end": {"kind": "snapshot"}},
    }
    field = undula.run(undula.EXAMPLES / "wave/lens.toml", overrides, **study.options("lens"))["end"]["u"][-1]
    top = float(abs(field.sel(x=slice(1000, None))).max())
    show(axes, field, "PuOr", -0.8 * top, 0.8 * top)
    axes.set(xlim=(500, 2300), ylim=(1200, 0))


def water(axes: Axes, study: Study) -> None:
    overrides = {
        "mesh.spacing": 20 if study.quick else 5,
        "time.end": 900,
        "monitor": {"end": {"kind": "snapshot", "fields": ["depth", "bed"]}},
    }
    end = undula.run(undula.EXAMPLES / "shallow_water/valley.toml", overrides, **study.options("valley"))["end"]
    shade(axes, end["bed"][-1])
    axes.contour(end["x"], end["y"], end["bed"][-1], levels=20, colors="0.3", linewidths=0.4, alpha=0.6, zorder=0.5)
    depth = end["depth"][-1]
    depth = depth.interp(x=np.arange(200, 1001), y=np.arange(40, 574))  # For a smooth shore.
    show(axes, depth.where(depth > 0.05), WATER, 0, float(depth.max()))
    axes.set(xlim=(200, 1000), ylim=(40, 573))


def matter(axes: Axes, study: Study) -> None:
    overrides = {"mesh.cells": 96 if study.quick else 256, "time.end": 0.4, "monitor": {"end": {"kind": "snapshot"}}}
    field = undula.run(undula.EXAMPLES / "wigner/cat.toml", overrides, **study.options("cat"))["end"]["W"][-1]
    top = 0.9 * float(abs(field).max())
    show(axes, field, "RdBu_r", -top, top)
    axes.set(xlim=(-5.1, 5.1), ylim=(-3.4, 3.4))


def work(study: Study) -> tuple[Figure, list[Check]]:
    figure = Figure((9, 6.5), layout="constrained")
    captions = {
        light: "Light: a mode of a ring resonator",
        sound: "Sound: a tone focused by a slow lens",
        water: "Water: a flood wave in a valley",
        matter: "Matter: the Wigner function of a cat state",
    }
    for axes, (draw, caption) in zip(figure.subplots(2, 2).flat, captions.items(), strict=True):
        draw(axes, study)
        axes.set_axis_off()
        axes.set_title(caption, loc="left", fontsize=11)
    return figure, []


if __name__ == "__main__":
    with Image.open(path := conduct("solvers", __doc__, work)) as picture:
        colours = picture.convert("RGB")
    palette = colours.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=3)
    colours.quantize(palette=palette).save(path, optimize=True)  # With dithering, a third of the size.
