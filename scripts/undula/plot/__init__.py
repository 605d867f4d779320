"""Pictures of results, and of the set-up of an input."""

from undula.plot.canvas import Film
from undula.plot.catalogue import pictures
from undula.plot.setup import draw_setup

__all__ = ["Film", "draw_setup", "pictures"]
