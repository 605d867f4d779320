"""Design by density: filter it, project it, hold its lines and gaps to a width, and write it as GDSII.

A density runs from 0 to 1, on square pixels, with x last. Lengths are in pixels. All but `write_gds` take arrays of
NumPy, PyTorch or JAX and return the same kind, so those two can differentiate them.
"""

import math
import os
import sys
from typing import Any

import gdstk
import numpy as np

from undula.errors import InputError
from undula.layout import METRES
from undula.values import on_host

_ERODED = 0.75  # With this threshold, a conic filter's radius is the least width (Qian and Sigmund 2013).
_SMOOTHING = 0.55  # The radius over which a pixel is averaged.


def conic_filter(density: Any, radius: float, *, periodic: bool = False) -> Any:
    """Each pixel's mean over its neighbours, with weights that end at `radius`. Edge pixels continue outward."""
    xp = _namespace(density)
    if not radius > 0:
        raise InputError(f"the filter's radius is {radius}, and must be above 0", 2)
    reach = 0 if periodic else math.ceil(radius)
    padded = _padded(1.0 * density, reach)
    apart = np.hypot(*np.meshgrid(*(np.fft.fftfreq(n, 1 / n) for n in padded.shape), indexing="ij"))
    cone = np.maximum(1 - apart / radius, 0)
    gain = xp.asarray(np.fft.rfft2(cone / cone.sum()).real, dtype=padded.dtype, **_place_of(density))
    filtered = xp.fft.irfft2(xp.fft.rfft2(padded) * gain, s=tuple(padded.shape))
    return filtered[reach : reach + density.shape[0], reach : reach + density.shape[1]]


def tanh_projection(filtered: Any, beta: float, threshold: float = 0.5) -> Any:
    """Pushes values toward 0 and 1, the more so the larger `beta` is. At infinity it is a step, with no gradient."""
    xp = _namespace(filtered)
    if _is_infinite(beta):
        return 0.5 + 0.5 * xp.sign(filtered - threshold)
    beta = beta + 1e-12  # Zero changes nothing.
    below, above = (xp.tanh(xp.ones_like(1.0 * filtered[0, 0]) * beta * part) for part in (threshold, 1 - threshold))
    return (below + xp.tanh(beta * (filtered - threshold))) / (below + above)


def smoothed_projection(
    filtered: Any, beta: float = math.inf, threshold: float = 0.5, *, periodic: bool = False
) -> Any:
    """The same, but a pixel that an edge crosses has its filled share, so that there is a gradient at any `beta`.

    Hammond, Oskooi, Hammond, Chen, Ralph and Johnson, arXiv:2503.20189.
    """
    xp = _namespace(filtered)
    squared = _squared_slope(filtered, periodic)
    is_crossed = (threshold - filtered) ** 2 < _SMOOTHING**2 * squared
    rise = _SMOOTHING * xp.sqrt(xp.where(is_crossed, squared, 1.0))
    depth = xp.where(is_crossed, (threshold - filtered) / rise, 0.0)
    filled = 0.5 - depth * (15 - depth**2 * (10 - 3 * depth**2)) / 16
    if _is_infinite(beta):
        return xp.where(is_crossed, filled, tanh_projection(filtered, beta, threshold))
    outside = tanh_projection(filtered - rise * filled, beta, threshold)
    inside = tanh_projection(filtered + rise * (1 - filled), beta, threshold)
    return xp.where(is_crossed, outside + filled * (inside - outside), tanh_projection(filtered, beta, threshold))


def width_violations(filtered: Any, projected: Any, radius: float, *, periodic: bool = False) -> tuple[Any, Any]:
    """How far the lines, and the gaps, are narrower than the `radius` of the conic filter. Hold each below about 1.

    Zhou, Lazarov, Wang and Sigmund (2015), with the constants of Arrieta, Romano and Johnson, arXiv:2507.16108.
    """
    xp = _namespace(filtered)
    is_ridge = xp.exp(-64 * radius**2 * _squared_slope(filtered, periodic))
    lines = projected * is_ridge * xp.clip(_ERODED - filtered, 0, None) ** 2
    gaps = (1 - projected) * is_ridge * xp.clip(filtered - (1 - _ERODED), 0, None) ** 2
    return lines.mean() / 1e-8, gaps.mean() / 1e-8


def worst_case(losses: Any, softness: float) -> Any:
    """A smooth maximum, which lies between the mean and the largest, and within `softness` × ln(count) of that."""
    if isinstance(losses, list | tuple):
        losses = np.array(losses) if isinstance(losses[0], int | float) else _namespace(losses[0], None).stack(losses)
    xp = _namespace(losses, axes=None)
    return losses.max() + softness * xp.log(xp.exp((losses - losses.max()) / softness).mean())


def write_gds(
    path: str | os.PathLike[str],
    density: Any,
    spacing: float,
    origin: tuple[float, float] = (0, 0),
    *,
    units: str = "um",
    layer: int = 1,
    datatype: int = 0,
) -> None:
    """Outlines where the density is above a half, to the pixels' outer edges. `origin` is the first one's centre."""
    values = np.asarray(on_host(density), float)
    _namespace(values)
    if units not in METRES or not np.isfinite(values).all():
        raise InputError(f"a design needs finite values, and one of the units {', '.join(METRES)}", 2)
    scale = METRES[units] / 1e-6
    pitch, corner = spacing * scale, (np.array(origin) - spacing) * scale
    grain = min(1e-3, pitch / 100)
    outlines = gdstk.contour(_padded(values, 1), 0.5, pitch, grain)  # type: ignore[arg-type]
    region = gdstk.rectangle((pitch / 2,) * 2, tuple((np.array(values.shape[::-1]) + 0.5) * pitch))
    polygons = gdstk.boolean(outlines, region, "and", grain, layer, datatype)
    library = gdstk.Library(unit=1e-6, precision=1e-6 * grain)
    library.new_cell("design").add(*(polygon.translate(*corner) for polygon in polygons))
    library.write_gds(os.fspath(path))


def _namespace(array: Any, axes: int | None = 2) -> Any:
    if axes is not None and array.ndim != axes:
        raise InputError(f"a density has two axes, y and x, and this has shape {tuple(array.shape)}", 2)
    return sys.modules["torch"] if hasattr(array, "new_tensor") else array.__array_namespace__()


def _is_infinite(beta: Any) -> bool:
    return isinstance(beta, float) and math.isinf(beta)


def _place_of(array: Any) -> dict[str, Any]:
    return {"device": array.device} if hasattr(array, "new_tensor") else {}


def _padded(array: Any, reach: int, periodic: bool = False) -> Any:
    rows, columns = (np.pad(np.arange(n), reach, "wrap" if periodic else "edge") for n in array.shape)
    return array[rows][:, columns]


def _squared_slope(filtered: Any, periodic: bool) -> Any:
    wide = _padded(filtered, 1, periodic)
    return ((wide[2:, 1:-1] - wide[:-2, 1:-1]) ** 2 + (wide[1:-1, 2:] - wide[1:-1, :-2]) ** 2) / 4
