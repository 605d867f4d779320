"""Absorbing layers, sources and monitors, drawn from the keys that place them."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from undula.plot.canvas import HALO, Array, Key
from undula.plot.labels import plain

_WARM = ["#d62728", "#ff7f0e", "#e377c2", "#8c564b"]
_COOL = ["#1f3fb4", "#0a8f5a", "#7d3cb5", "#111111", "#0aa5c2", "#7f7f00"]
_LAYER: dict[str, Any] = {"facecolor": "0.88", "edgecolor": "0.6", "hatch": "///", "linewidth": 0}
_MAPS = ("snapshot", "frequency_field", "envelope", "energy", "expectation", "density_matrix")


def draw_layers(axes: Axes, layout: Mapping[str, Any], view: Sequence[str]) -> Key:
    """Widens the view to take in the layers."""
    found = False
    for name in view:
        is_across = name == view[0]
        axis = next(each for each in layout["axes"] if each["name"] == name)
        before, after = axis["layers"]
        if layout["input"].get("symmetry", {}).get(name) in ("pec", "pmc"):  # The run has only the lower half.
            after = before
        for start, thickness in ((axis["lower"] - before, before), (axis["upper"], after)):
            if thickness > 0:
                (axes.axvspan if is_across else axes.axhspan)(start, start + thickness, **_LAYER)
                found = True
        (axes.set_xbound if is_across else axes.set_ybound)(axis["lower"] - before, axis["upper"] + after)
    return [(Patch(**_LAYER), "absorbing layer")] if found else []


def draw_markings(
    axes: Axes, layout: Mapping[str, Any], view: Sequence[str], cut: Mapping[str, float] | None = None
) -> Key:
    """All is projected on to the axes of `view`.

    Over a field, `cut` places the view along the other axes. What lies off it is then faint, and monitors that are
    themselves maps, and whatever cannot be seen, are left out.
    """
    tables, names = layout["input"], [axis["name"] for axis in layout["axes"]]
    box = np.array([[axis[end] for axis in layout["axes"]] for end in ("lower", "upper")])
    columns = [names.index(name) for name in view]
    breaklines = {
        n: {"line": [point[: len(names)] for point in each.get("line", [])]}
        for n, each in enumerate(tables.get("breakline", []), 1)
    }
    regions = {region.get("name", n + 1): region for n, region in enumerate(tables.get("region", []))}
    groups = [
        ("source", tables.get("source", {}) | _shots(tables), _WARM, "*", "-"),
        ("port", tables.get("port", {}), _WARM[::-1], "s", "-"),
        ("lumped", tables.get("lumped", {}), _COOL[::-1], "s", "-"),
        ("breakline", breaklines, ["#111111"], "s", "-"),
        ("structure", tables.get("structure", {}), _WARM, "o", "-"),
        ("monitor", tables.get("monitor", {}), _COOL, "v", "--"),
        ("region", regions, ["#5c3a00", "#a0148c", "#004d40"], "s", ":"),
        ("boundary", tables.get("boundary", {}).get("stretch", {}), ["#00b3b3", "#b38f00"], "s", "-"),
    ]
    axes.autoscale(False)
    key: Key = []
    for group, entries, tints, marker, dashes in groups:
        for (name, entry), tint in zip(entries.items(), itertools.cycle(tints)):
            if cut is not None and entry.get("kind") in _MAPS:
                continue
            across = _axis_of_plane(entry, tables)
            is_on_cut = all(_reaches(entry, box, names.index(axis), across, at) for axis, at in (cut or {}).items())
            style: dict[str, Any] = {"color": tint, "alpha": 1 if is_on_cut else 0.3}
            handle = None
            for points, joined in _outlines(_placed(entry, columns), box, columns, across):
                if drawn := _draw_outline(axes, points, joined, marker, dashes, style):
                    handle = drawn
                    if group == "source" and entry.get("kind") != "disc":  # A piston sends both ways.
                        _draw_arrow(axes, entry, points, columns, style)
            if handle or cut is None:  # In a set-up, what has no place, such as rain, is only listed.
                kind = f" ({entry['kind']})" if "kind" in entry else ""
                key.append((handle or Line2D([], [], linestyle="none"), plain(f"{group} {name}{kind}")))
    return key


def _draw_outline(
    axes: Axes, points: Array, joined: bool, marker: str, dashes: str, style: dict[str, Any]
) -> Line2D | None:
    """None if it lies outside the view."""
    low, high = np.array([axes.get_xbound(), axes.get_ybound()]).T[:, : points.shape[1]]
    low, high = low - 1e-6 * (high - low), high + 1e-6 * (high - low)
    seen = points[((points >= low) & (points <= high)).all(axis=1)]
    if points.shape[1] == 1:
        lines = [axes.axvline(x, linestyle=dashes, **style) for x in np.unique(seen)]
    elif joined and np.ptp(points, axis=0).any():
        starts, ends = np.minimum(points[:-1], points[1:]), np.maximum(points[:-1], points[1:])
        is_seen = ((ends >= low) & (starts <= high)).all(axis=1).any()
        lines = axes.plot(*points.T, linestyle=dashes, linewidth=1.4, path_effects=HALO, **style) if is_seen else []
    else:
        size = (14 if marker == "*" else 7) * (1 if len(seen) <= 30 else 0.6)
        lines = axes.plot(*seen.T, marker, ms=size, mec="white", mew=0.5, clip_on=False, **style) if seen.size else []
    return lines[-1] if lines else None


def _reaches(entry: Mapping[str, Any], box: Array, column: int, across: int, at: float) -> bool:
    """Whether `entry` comes within a hundredth of the mesh of the coordinate `at`."""
    margin = np.ptp(box[:, column]) / 100
    outlines = _outlines(_placed(entry, [column]), box, [column], across)
    return any(points.min() - margin <= at <= points.max() + margin for points, _ in outlines)


def _shots(tables: Mapping[str, Any]) -> dict[str, Any]:
    shots = tables.get("survey", {}).get("shots")
    return {} if shots is None else {"survey": {"elements": shots}}


def _listed(points: Any) -> Array | None:
    """Those of a list or a line."""
    if isinstance(points, Mapping) and "count" in points:
        return np.linspace(points["from"], points["to"], int(min(points["count"], 200)))
    return _numbers(points)


def _piston(entry: Mapping[str, Any], columns: list[int]) -> Mapping[str, Any]:
    """The profile of a disc or a bowl; from in front, its rim."""
    centre, radius = np.array(entry["center"], float), entry["radius"]
    is_bowl = entry["kind"] == "bowl"
    normal = np.subtract(entry["focus"], centre) if is_bowl else entry.get("direction") or np.eye(centre.size)[-1]
    length = np.linalg.norm(normal)
    normal = np.divide(normal, length)
    if len(columns) < 2 or not normal[columns].any():
        return {"center": centre, "radius": radius * np.sqrt(max(0, 1 - (normal[columns] ** 2).sum()))}
    sideways = np.zeros(centre.size)
    sideways[columns] = normal[columns][::-1] * [1, -1] / np.linalg.norm(normal[columns])
    offsets = np.linspace(-radius, radius, 41)
    sag = length - np.sqrt(np.maximum(length**2 - offsets**2, 0)) if is_bowl else np.zeros_like(offsets)
    return {"line": centre + np.outer(offsets, sideways) + np.outer(sag, normal)}


def _placed(entry: Mapping[str, Any], columns: list[int]) -> Mapping[str, Any]:
    """Lists and lines of points, pipes, and the wave solver's line sources and pistons, in the keys that others use."""
    if "from" in entry:
        return {"line": [entry["from"], entry["to"]]}
    if "inlet" in entry:
        return {"line": [entry["inlet"], entry.get("outlet", entry["inlet"])]}
    if entry.get("kind") in ("disc", "bowl"):
        return _piston(entry, columns)
    line = entry.get("line")
    points = _listed(line if isinstance(line, Mapping) else entry.get("elements", entry.get("receivers")))
    return entry if points is None else {"points": points}


def _numbers(value: Any) -> Array | None:
    """None for what is left out, or is not plain numbers."""
    try:
        return None if value is None else np.array(value, float)
    except (TypeError, ValueError):
        return None


def _direction(entry: Mapping[str, Any]) -> Array | None:
    given = entry.get("direction")
    if isinstance(given, str) and given[-1:] in ("x", "y", "z"):
        given = np.eye(3)["xyz".index(given[-1])] * (-1 if given.startswith("-") else 1)
    vector = _numbers(given)
    return None if vector is None or vector.ndim != 1 else np.pad(vector, (0, 3))[:3]


def _axis_of_plane(entry: Mapping[str, Any], tables: Mapping[str, Any]) -> int:
    """A `position` that is one number lies along the entry's own direction, or else along that of a source."""
    directions = (_direction(each) for each in [entry, *tables.get("source", {}).values()])
    return next((int(np.abs(vector).argmax()) for vector in directions if vector is not None), 0)


def _outlines(entry: Mapping[str, Any], box: Array, columns: list[int], across: int) -> Iterator[tuple[Array, bool]]:
    """Each set of points that places `entry`, projected on to `columns`, and whether a line joins them."""
    dimension = box.shape[1]

    def found(name: str) -> Array | None:
        value = _numbers(entry.get(name))
        if value is not None and name in ("lower", "upper"):
            value = np.atleast_1d(value)  # On a line, a number will do.
        return value.reshape(-1, dimension) if value is not None and value.shape[-1:] == (dimension,) else None

    for name in ("position", "points"):
        if (points := found(name)) is not None:
            yield points[:, columns], False
    if (points := found("line")) is not None:
        yield points[:, columns], True
    if (points := found("polygon")) is not None:
        yield np.vstack([points, points[:1]])[:, columns], True
    if (centre := found("center")) is not None:
        angles, radius = np.linspace(0, 2 * np.pi, 91), _numbers(entry.get("radius"))
        ring = np.column_stack([np.cos(angles), np.sin(angles)])[:, : len(columns)]
        ring = ring if len(columns) > 1 else np.array([[-1], [1]])
        yield centre[:, columns] + (0 if radius is None else radius) * ring, True
    lower, upper = found("lower"), found("upper")
    corners = np.vstack([box[0] if lower is None else lower, box[1] if upper is None else upper])
    is_plane = isinstance(entry.get("position"), int | float)
    if is_plane:
        corners[:, across] = entry["position"]
    if is_plane or lower is not None or upper is not None:
        corners = np.clip(corners, *box)[:, columns]
        is_box = len(columns) == 2 and np.ptp(corners, axis=0).all()
        yield corners[[[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]], [0, 1]] if is_box else corners, True


def _draw_arrow(axes: Axes, entry: Mapping[str, Any], points: Array, columns: list[int], style: dict[str, Any]) -> None:
    """From the middle of the side by which a wave enters."""
    direction = _direction(entry)
    if direction is None or not direction[columns].any():
        return
    way = np.pad(direction[columns], (0, 2 - len(columns)))
    way /= np.linalg.norm(way)
    start = np.array([0, np.mean(axes.get_ylim())])
    start[: len(columns)] = (points.min(axis=0) + points.max(axis=0)) / 2
    main = np.abs(way).argmax()
    start[main] = points[:, main].min() if way[main] > 0 else points[:, main].max()
    if len(columns) == 2 and (focus := _numbers(entry.get("focus"))) is not None:  # A beam enters on its axis.
        start = focus[columns] + way * (start[main] - focus[columns][main]) / way[main]
    end = start + 0.08 * np.ptp(axes.get_xlim()) * way
    axes.annotate("", tuple(end), tuple(start), arrowprops={"arrowstyle": "-|>", "linewidth": 1.8, **style})
