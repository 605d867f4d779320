"""A Simulation as a function that JAX can differentiate, compile and map."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from undula.gradients import Pullback, leaves, output_of, with_leaves
from undula.results import Folder
from undula.simulation import Simulation

_MOST_KEPT = 8  # Forward runs that wait for their cotangents. Any other is run again.


def function(simulation: Simulation, outputs: Sequence[str]) -> Callable[[Mapping[str, Any]], dict[str, Any]]:
    """It takes values by dotted path, and gives those outputs. Under `jit`, a first run finds their shapes."""
    return _Function(simulation, list(outputs))


def _is_jax(value: object) -> bool:
    return isinstance(value, jax.Array)


def _outside(work: Callable[..., Any], shapes: Callable[[], Any], *arguments: Any) -> Any:
    """Calls it now if the arguments are known, and else when they are."""
    if any(isinstance(each, jax.core.Tracer) for each in jax.tree.leaves(arguments)):
        return jax.pure_callback(work, shapes(), *arguments, vmap_method="sequential")
    return jax.tree.map(jnp.asarray, work(*arguments))


def _shapes_of(arrays: Any) -> Any:
    return jax.tree.map(lambda each: jax.ShapeDtypeStruct(each.shape, each.dtype), arrays)


class _Function:
    def __init__(self, simulation: Simulation, outputs: list[str]) -> None:
        self._simulation = simulation
        self._outputs = outputs
        self._shapes: Any = None
        self._tickets = itertools.count()
        self._kept: dict[int, Pullback] = {}

    def __call__(self, values: Mapping[str, Any]) -> dict[str, Any]:
        traced = leaves(values, _is_jax)

        def given(arrays: Sequence[Any]) -> dict[str, Any]:
            return with_leaves(values, _is_jax, iter(arrays))

        def shapes() -> Any:
            if self._shapes is None:
                fixed = {key: value for key, value in values.items() if not leaves({key: value}, _is_jax)}
                self._arrays_of(self._simulation.run(fixed))
            return self._shapes

        def forward(arrays: Sequence[Any], keys: list[str]) -> tuple[Any, Any]:
            run, self._kept[ticket := next(self._tickets)] = self._simulation.vjp(given(arrays), by=keys)
            self._kept.pop(ticket - _MOST_KEPT, None)
            return self._arrays_of(run), np.int32(ticket)

        def backward(keys: list[str], arrays: Sequence[Any], ticket: Any, cotangents: Any) -> list[Any]:
            pullback = self._kept.pop(int(ticket), None) or self._simulation.vjp(given(arrays), by=keys)[1]
            found = pullback({name: np.conj(each) for name, each in cotangents.items()})  # As JAX defines them.
            return [
                np.asarray(found[leaf.key], array.dtype)[leaf.index] if leaf.key in found else np.zeros_like(array)
                for leaf, array in zip(traced, arrays, strict=True)
            ]

        @jax.custom_vjp  # type: ignore[untyped-decorator]
        def run(arrays: list[Any]) -> Any:
            return _outside(lambda known: self._arrays_of(self._simulation.run(given(known))), shapes, arrays)

        def run_forward(primals: list[Any]) -> tuple[Any, Any]:
            arrays = [jnp.asarray(each.value) for each in primals]
            keys = [leaf.key for leaf, each in zip(traced, primals, strict=True) if each.perturbed]
            ticket_shape = jax.ShapeDtypeStruct((), np.int32)
            results, ticket = _outside(lambda known: forward(known, keys), lambda: (shapes(), ticket_shape), arrays)
            return results, (arrays, ticket, dict.fromkeys(keys))

        def run_backward(kept: Any, cotangents: dict[str, Any]) -> tuple[Any]:
            arrays, ticket, keys = kept
            present = {name: each for name, each in cotangents.items() if _is_jax(each) or isinstance(each, np.ndarray)}
            shaped = lambda: _shapes_of(arrays)  # noqa: E731
            return (_outside(lambda *known: backward(list(keys), *known), shaped, arrays, ticket, present),)

        run.defvjp(run_forward, run_backward, symbolic_zeros=True)
        results: dict[str, Any] = run([leaf.value for leaf in traced])
        return results

    def _arrays_of(self, run: Folder) -> dict[str, Any]:
        arrays = {name: output_of(run, name).values for name in self._outputs}
        arrays = {name: np.asarray(each, jax.dtypes.canonicalize_dtype(each.dtype)) for name, each in arrays.items()}
        self._shapes = _shapes_of(arrays)
        return arrays
