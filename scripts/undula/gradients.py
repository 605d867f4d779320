"""From the derivatives of an objective by a run's outputs to those by its values."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from undula.errors import InputError, warn
from undula.results import Folder, Run
from undula.values import is_array, on_host

AtWork = Callable[[bool | None], AbstractContextManager[tuple[Any, Callable[[float], None]]]]
_REACH = 4e-7  # Of the largest value, so that a speed stays within rounding of `medium.max_speed`.


class Leaf(NamedTuple):
    """A number or an array among the values. One in a list has the `key` of that list, and an `index` in it."""

    key: str
    index: tuple[int, ...]  # type: ignore[assignment]
    value: Any


def mapped(values: Mapping[str, Any], change: Callable[[Leaf], Any]) -> dict[str, Any]:
    """The same tables and lists, with what `change` gives for each leaf. An array's table has the key of its array."""

    def visit(key: str, index: tuple[int, ...], value: Any) -> Any:
        if isinstance(value, Mapping) and "file" in value:
            return {**value, "file": change(Leaf(key, (), value["file"]))}
        if isinstance(value, Mapping):
            path = ".".join([key, *(str(n + 1) for n in index)])
            return {name: visit(f"{path}.{name}", (), item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [visit(key, (*index, n), item) for n, item in enumerate(value)]
        return change(Leaf(key, index, value))

    return {key: visit(key, (), value) for key, value in values.items()}


def leaves(values: Mapping[str, Any], is_wanted: Callable[[Any], bool]) -> list[Leaf]:
    found: list[Leaf] = []
    mapped(values, found.append)
    return [leaf for leaf in found if is_wanted(leaf.value)]


def with_leaves(values: Mapping[str, Any], is_wanted: Callable[[Any], bool], others: Iterator[Any]) -> dict[str, Any]:
    return mapped(values, lambda leaf: next(others) if is_wanted(leaf.value) else leaf.value)


def is_real(value: object) -> bool:
    """A whole number is taken for a count or a choice."""
    return isinstance(value, float) or (is_array(value) and not isinstance(value, np.integer | np.bool_))


def either_side(values: Mapping[str, Any], tangents: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any], float]:
    """The values a little back and a little on along the tangents, and how many tangents lie between the two."""
    given = {leaf.key: leaf.value for leaf in leaves(values, is_array) if not leaf.index} | {
        key: value for key, value in values.items() if isinstance(value, int | float | list | tuple)
    }
    moves = {}
    for key, tangent in tangents.items():
        if key not in given or np.shape(tangent) not in ((), np.shape(given[key])):
            raise InputError(f"{key}: a tangent needs a number or an array of its own shape among the values", 2)
        centre, along = (_in_double(each) for each in (given[key], tangent))
        moves[key] = centre, along, float(np.max(abs(along)) / (np.max(abs(centre)) or 1))
    step = _REACH / (max((rate for _, _, rate in moves.values()), default=0) or 1)

    def moved(by: float) -> dict[str, Any]:
        ends = {key: centre + by * along for key, (centre, along, _) in moves.items()}
        whole = {key: ends.pop(key) for key, value in values.items() if key in ends and not isinstance(value, Mapping)}
        return mapped(values, lambda leaf: ends.get(leaf.key, leaf.value)) | whole

    return moved(-step), moved(step), 2 * step


def _in_double(value: Any) -> Any:
    return (value if isinstance(value, pd.Series) else on_host(value)).astype(float)


def _by_dotted_name(results: Mapping[str, Any]) -> dict[str, float]:
    return {str(name): column.iloc[0] for name, column in pd.json_normalize(dict(results)).items()}


def output_of(run: Folder, name: str) -> xr.DataArray:
    """MONITOR.ARRAY, or one of a run's results."""
    monitor, _, array = name.rpartition(".")
    if monitor in list(run) and array in run[monitor].data_vars:
        return run[monitor][array]
    results = _by_dotted_name(run.summary["results"]) if isinstance(run, Run) else {}
    if name in results:
        return xr.DataArray(results[name])
    known = [f"{each}.{array}" for each in run for array in run[each].data_vars] + list(results)
    raise InputError(f"the run has no output {name!r}; it has {', '.join(known)}", 2)


class Pullback:
    """Takes cotangents by output, and gives gradients by key. It may be called any number of times.

    `storage` says how the forward field is kept, which holds memory for as long as this lasts. After a call, `kernels`
    has the share of the adjoint steps that each kernel took.
    """

    def __init__(self, gradient: Any, run: Folder, values: Mapping[str, Any], at_work: AtWork) -> None:
        self._gradient = gradient
        self._run = run
        self._given = {leaf.key: leaf.value for leaf in leaves(values, is_array) if not leaf.index}
        self._at_work = at_work
        self.storage: str = gradient.storage
        self.kernels: dict[str, float] = {}

    def __call__(self, cotangents: Mapping[str, Any], *, progress: bool | None = None) -> dict[str, Any]:
        """The cotangent of a complex output is ∂J/∂Re + i ∂J/∂Im. Each gradient is of the kind of its value."""
        arrays, results = [], {}
        for name, given in cotangents.items():
            output = output_of(self._run, name)
            values = _fitted(name, given, output)
            monitor, _, array = name.rpartition(".")
            if output.name is None:
                results[name] = float(values)
            elif output.dtype.kind == "c":
                arrays += [(monitor, f"{array}_re", values.real), (monitor, f"{array}_im", values.imag)]
            else:
                arrays.append((monitor, array, values))
        with self._at_work(progress) as (_, show):
            gradients, doubts, self.kernels = self._gradient.pull(arrays, results, show)
        warn(doubts)
        return {key: _like(self._given.get(key), values) for key, values in gradients.items()}

    def __repr__(self) -> str:
        return f"<undula.Pullback: {self.storage}>"


def _fitted(name: str, cotangent: Any, output: xr.DataArray) -> np.ndarray[Any, Any]:
    if isinstance(cotangent, xr.DataArray) and set(cotangent.dims) <= set(output.dims):
        cotangent = _aligned(name, cotangent, output)
    values = np.asarray(on_host(cotangent.resolve_conj() if hasattr(cotangent, "resolve_conj") else cotangent))
    if values.ndim > 0 and values.shape != output.shape:
        raise InputError(f"{name}: its cotangent has shape {values.shape}, and the output {output.shape}", 2)
    if values.dtype.kind == "c" and output.dtype.kind != "c":
        raise InputError(f"{name}: its cotangent is complex, and the output is real", 2)
    values = np.broadcast_to(values, output.shape)
    return np.asarray(values, np.result_type(values.dtype, output.dtype), order="C")


def _aligned(name: str, cotangent: xr.DataArray, output: xr.DataArray) -> xr.DataArray:
    """By its labels, with zero where it has none."""
    for dim in cotangent.dims:
        if (
            dim not in cotangent.indexes
            or dim not in output.indexes
            or cotangent.indexes[dim].equals(output.indexes[dim])
        ):
            continue
        own, wanted = cotangent[dim].values[:, None], output[dim].values
        matches = np.isclose(own, wanted, 1e-9, 0) if wanted.dtype.kind == "f" else own == wanted
        if (matches.sum(1) != 1).any() or (matches.sum(0) > 1).any():
            raise InputError(
                f"{name}: its cotangent has labels along {dim} that the output lacks, or has some twice", 2
            )
        cotangent = cotangent.assign_coords({dim: wanted[matches.argmax(1)]}).reindex({dim: wanted}, fill_value=0)
    lacking = {dim: size for dim, size in output.sizes.items() if dim not in cotangent.dims}
    return cotangent.reset_coords(drop=True).expand_dims(lacking).transpose(*output.dims)


def _like(given: Any, gradient: np.ndarray[Any, Any]) -> Any:
    if given is None:
        return gradient if gradient.ndim > 0 else float(gradient)
    if isinstance(given, xr.DataArray):
        timed = given.transpose(..., "time") if "time" in given.dims else given
        return xr.DataArray(gradient.reshape(timed.shape), timed.coords, timed.dims).transpose(*given.dims)
    gradient = gradient.reshape(given.shape)
    if isinstance(given, pd.Series):
        return pd.Series(gradient, given.index)
    if hasattr(given, "new_tensor"):  # PyTorch's.
        return given.new_tensor(gradient) if given.is_floating_point() else given.double().new_tensor(gradient)
    if not hasattr(given, "__array_namespace__") or given.dtype.kind != "f":
        return gradient
    return given.__array_namespace__().asarray(gradient, dtype=given.dtype, device=given.device)
