"""What the studies of design by density share: a descent from grey to binary, with a least width of lines and gaps."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, optimize

from undula import design

jax.config.update("jax_platforms", "cpu")  # The arrays are small, and the card is the solver's.
jax.config.update("jax_enable_x64", True)

# The projection's steepness, the weight of narrow features, and a share of the iterations.
STAGES = [(8, 0, 1), (16, 0, 1), (32, 1e-6, 1), (math.inf, 1e-5, 1), (math.inf, 1e-4, 1), (math.inf, 1e-3, 2)]


@dataclass
class Descent:
    """`loss` takes a density. `shaped` gives the one that is filtered, with its symmetry and its fixed surroundings."""

    loss: Callable[[Any], Any]
    radius: float
    shaped: Callable[[Any], Any] = lambda density: density
    history: list[float] = field(default_factory=list)

    def run(self, shape: tuple[int, int], evaluations: int) -> NDArray[Any]:
        """From grey, with so many gradients a stage. It returns the filtered density: solid above a half."""
        density = 0.5 + np.linspace(-0.05, 0.05, shape[0])[:, None] * np.ones(
            shape
        )  # A tilt couples even modes to odd.
        for beta, weight, share in STAGES:
            density = self._stage(density, beta, weight, share * evaluations)
        return np.asarray(design.conic_filter(self.shaped(density), self.radius))

    def _stage(self, start: NDArray[Any], beta: float, weight: float, evaluations: int) -> NDArray[Any]:
        @jax.jit  # type: ignore[untyped-decorator]
        def formed(flat: Any) -> tuple[Any, Any]:
            filtered = design.conic_filter(self.shaped(flat.reshape(start.shape)), self.radius)
            projected = design.smoothed_projection(filtered, beta)
            return projected, sum(design.width_violations(filtered, projected, self.radius))

        def objective(flat: NDArray[Any]) -> tuple[float, NDArray[Any]]:
            (projected, narrowness), back = jax.vjp(formed, flat)
            loss, slope = jax.value_and_grad(self.loss)(projected)
            self.history.append(float(loss))
            total = float(loss + weight * narrowness)  # Its logarithm keeps the steps alike as it falls.
            return math.log(total), np.asarray(back((slope, np.float64(weight)))[0]) / total

        limits: Any = {"maxfun": evaluations, "ftol": 0, "gtol": 0, "maxcor": 20}
        found = optimize.minimize(objective, start.ravel(), jac=True, bounds=optimize.Bounds(0, 1), options=limits)
        return np.asarray(found.x.reshape(start.shape))


def _narrow(part: NDArray[Any], width: float) -> NDArray[Any]:
    """Where a round brush of that width does not reach. Past the edge it fits everywhere."""
    size = int(width)
    brush = np.hypot(*(np.indices((size, size)) - (size - 1) / 2)) < size / 2
    reached = ndimage.binary_opening(np.pad(part, size, constant_values=True), brush)
    return np.asarray(part & ~reached[size:-size, size:-size])


def _too_narrow(part: NDArray[Any], width: float) -> NDArray[Any]:
    """A pixel next to the brush's reach is only a corner of the pixels."""
    narrow = _narrow(part, width)
    return np.asarray(narrow & ~ndimage.binary_dilation(part & ~narrow))


def narrow_pixels(solid: NDArray[Any], width: float) -> int:
    return sum(int(_too_narrow(part, width).sum()) for part in (solid, ~solid))


def repaired(solid: NDArray[Any], width: float) -> NDArray[Any]:
    """With all that the brush does not reach turned to its opposite, in lines and gaps by turns."""
    for _ in range(10):
        for _ in ("lines", "gaps"):
            solid = ~solid | _narrow(solid, width)
    return solid
