"""Draws coupler.gds: two guides 0.4 µm wide that bend to within 0.15 µm of each other for 3 µm."""

from pathlib import Path

import gdstk
import numpy as np

WIDTH, GAP, STRAIGHT, BEND, OFFSET, END = 0.4, 0.15, 3, 2.5, 0.5, 6.5

along = np.linspace(0, 1, 13)
rise = np.transpose([STRAIGHT / 2 + BEND * along, (GAP + WIDTH) / 2 + OFFSET * np.sin(np.pi * along / 2) ** 2])
half = np.array([*rise, (END, rise[-1, 1])])
middle = [complex(-x, y) for x, y in half[::-1]] + [complex(x, y) for x, y in half]
(upper,) = gdstk.FlexPath(middle, WIDTH, layer=1).to_polygons()

library = gdstk.Library()
library.new_cell("coupler").add(upper, upper.copy().mirror((1, 0)))
library.write_gds(Path(__file__).with_name("coupler.gds"))
