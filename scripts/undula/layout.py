"""Turns a GDSII layout and a layer stack into objects for the Maxwell solver.

    undula-layout chip.gds chip.stack --output chip.objects

The stack is a TOML file of [[layer]] tables, each with `number`, `material`, `bottom`, `top` and, if wanted,
`datatype`, `sidewall_angle` and `sidewall_reference`. An input takes the result as an [[object]] with shape = "layout"
and file = "chip.objects".
"""

import argparse
import math
import sys
import tomllib
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gdstk
import tomlkit

from undula.errors import InputError

METRES = {"um": 1e-6, "nm": 1e-9, "si": 1.0}
MOST_VERTICES = 2_000_000


@dataclass(frozen=True)
class Layer:
    """What is drawn on a layer is filled with `material` from `bottom` to `top`, in the input's unit of length."""

    number: int
    material: str
    bottom: float
    top: float
    datatype: int = 0
    sidewall_angle: float = 0
    sidewall_reference: str = "middle"

    def __post_init__(self) -> None:
        if not all(type(value) is int and 0 <= value < 2**16 for value in (self.number, self.datatype)):
            raise InputError("a layer's number and datatype are whole numbers from 0 to 65535")
        if not isinstance(self.material, str):
            raise InputError(f"the material of layer {self.label} must be a name in quotes")
        if not all(isinstance(end, int | float) and math.isfinite(end) for end in (self.bottom, self.top)):
            raise InputError(f"the bottom and top of layer {self.label} must be finite numbers")
        if self.top < self.bottom:
            raise InputError(f"the top of layer {self.label}, {self.top}, is below its bottom, {self.bottom}")
        if not isinstance(self.sidewall_angle, int | float) or not isinstance(self.sidewall_reference, str):
            raise InputError(f"the sidewall_angle of layer {self.label} is a number, and its sidewall_reference a word")

    @property
    def walls(self) -> dict[str, Any]:
        keys = {"sidewall_angle": self.sidewall_angle, "sidewall_reference": self.sidewall_reference}
        return keys if self.sidewall_angle else {}

    @property
    def label(self) -> str:
        return f"{self.number}/{self.datatype}"


def read_stack(path: Path | str) -> list[Layer]:
    try:
        document = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the stack {path}: {error}") from error
    tables = document.get("layer")
    if set(document) != {"layer"} or not isinstance(tables, list):
        raise InputError(f"{path} must hold [[layer]] tables and nothing else")
    needed = {"number", "material", "bottom", "top"}
    for place, table in enumerate(tables, 1):
        found = set(table) if isinstance(table, dict) else set()
        if found - {"datatype", "sidewall_angle", "sidewall_reference"} != needed:
            raise InputError(
                f"{path}: layer table {place} has {', '.join(sorted(found)) or 'no keys'}; "
                "expected number, material, bottom, top and, if wanted, datatype, sidewall_angle and sidewall_reference"
            )
    return [Layer(**table) for table in tables]


def _read_library(path: Path | str, units: str) -> gdstk.Library:
    if units not in METRES:
        raise InputError(f"units is {units!r}; expected one of {', '.join(METRES)}")
    if not Path(path).is_file():
        raise InputError(f"there is no file {path}")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Missing reference")
            return gdstk.read_gds(str(path), unit=METRES[units])
    except RuntimeWarning as error:
        raise InputError(f"{path} refers to a cell that it does not hold") from error
    except (OSError, RuntimeError) as error:
        raise InputError(f"{path} is not a GDSII file, or is cut short") from error


def _choose_cell(library: gdstk.Library, name: str | None, path: Path | str) -> gdstk.Cell:
    # Layout editors keep their own notes in a cell whose name starts with $$$.
    tops = [cell.name for cell in library.top_level() if not cell.name.startswith("$$$")]
    wanted = tops if name is None else [name]
    cells = [cell for cell in library.cells if isinstance(cell, gdstk.Cell) and cell.name in wanted]
    if len(cells) == 1:
        return cells[0]
    names = ", ".join(sorted(tops)) or "none"
    problem = "needs one cell to be named" if name is None else f"has no cell {name!r}"
    raise InputError(f"{path} {problem}; its top cells are: {names}")


def _count_vertices(cell: gdstk.Cell, layer: Layer, counts: dict[str, int]) -> int:
    """Without placing the copies, of which an array of arrays can have more than memory holds."""
    if cell.name not in counts:
        counts[cell.name] = MOST_VERTICES + 1  # As it stays for a cell that holds itself.
        own = cell.get_polygons(depth=0, layer=layer.number, datatype=layer.datatype)
        counts[cell.name] = sum(polygon.size for polygon in own) + sum(
            max(1, reference.repetition.size) * _count_vertices(reference.cell, layer, counts)
            for reference in cell.references
            if isinstance(reference.cell, gdstk.Cell)
        )
    return counts[cell.name]


def objects(
    path: Path | str, stack: Iterable[Layer] | Path | str, cell: str | None = None, units: str = "um"
) -> list[dict[str, Any]]:
    """The `object` tables of a cell, by default the only top one, in the `units` of the input that takes them.

    Shapes on a layer that touch are merged, and holes are kept. Later layers cover earlier ones.
    """
    layers = read_stack(stack) if isinstance(stack, Path | str) else list(stack)
    library = _read_library(path, units)
    chosen = _choose_cell(library, cell, path)
    grid = library.precision / METRES[units]
    digits = 3 - math.floor(math.log10(grid))
    tables: list[dict[str, Any]] = []
    for layer in layers:
        count = _count_vertices(chosen, layer, {})
        if count == 0:
            drawn = ", ".join(f"{number}/{kind}" for number, kind in sorted(library.layers_and_datatypes())) or "none"
            raise InputError(f"cell {chosen.name} of {path} has nothing on layer {layer.label}; the file has: {drawn}")
        if count > MOST_VERTICES:
            raise InputError(f"layer {layer.label} has over {MOST_VERTICES} vertices; name a smaller cell")
        drawn_shapes = chosen.get_polygons(layer=layer.number, datatype=layer.datatype)
        tables += [
            {
                "shape": "polygon",
                "material": layer.material,
                "center": [0, 0, (layer.bottom + layer.top) / 2],
                "height": layer.top - layer.bottom,
                **layer.walls,
                "vertices": [[round(float(x), digits), round(float(y), digits)] for x, y in polygon.points],
            }
            for polygon in gdstk.boolean(drawn_shapes, [], "or", precision=grid / 10)
        ]
    return tables


def write(tables: Iterable[dict[str, Any]], path: Path | str) -> None:
    """As a file for an object of shape "layout"."""
    lines = []
    for table in tables:
        lines += ["[[object]]", tomlkit.dumps({key: table[key] for key in table if key != "vertices"}).rstrip()]
        lines += [f"vertices = {table['vertices']}", ""]
    Path(path).write_text("\n".join(lines), encoding="utf-8")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "undula-layout", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("layout", type=Path, help="a GDSII file")
    parser.add_argument("stack", type=Path, help="a TOML file of [[layer]] tables")
    parser.add_argument("--cell", help="by default the only top cell")
    parser.add_argument("--units", choices=METRES, default="um", help="those of the input (default: um)")
    parser.add_argument("--output", type=Path, help="by default the layout's name with .objects")
    parser.add_argument("--overwrite", action="store_true", help="replace that file")
    given = parser.parse_args(arguments)
    output = given.output or given.layout.with_suffix(".objects")
    try:
        if output.resolve() in (given.layout.resolve(), given.stack.resolve()):
            raise InputError(f"the output would replace {output}; name another with --output")
        if output.exists() and not given.overwrite:
            raise InputError(f"{output} exists; replace it with --overwrite, or choose another --output")
        tables = objects(given.layout, given.stack, given.cell, given.units)
        write(tables, output)
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    print(f"{output}: {len(tables)} polygons")
    return 0


if __name__ == "__main__":
    sys.exit(main())
