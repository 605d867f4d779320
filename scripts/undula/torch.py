"""A Simulation as a function that PyTorch can differentiate."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from undula.gradients import leaves, output_of
from undula.results import Folder
from undula.simulation import Simulation


def function(simulation: Simulation, outputs: Sequence[str]) -> Callable[[Mapping[str, Any]], dict[str, Any]]:
    """It takes values by dotted path, and gives those outputs as tensors on the device of the first tensor."""

    def call(values: Mapping[str, Any]) -> dict[str, Any]:
        tensors = leaves(values, torch.is_tensor)
        device = tensors[0].value.device if tensors else None
        wanted = [leaf for leaf in tensors if leaf.value.requires_grad and torch.is_grad_enabled()]

        def tensors_of(run: Folder) -> tuple[Any, ...]:
            return tuple(torch.as_tensor(output_of(run, name).values, device=device) for name in outputs)

        class Run(torch.autograd.Function):  # type: ignore[misc]
            @staticmethod
            def forward(context: Any, *_: Any) -> tuple[Any, ...]:
                context.set_materialize_grads(False)
                run, context.pullback = simulation.vjp(values, by=[leaf.key for leaf in wanted])
                return tensors_of(run)

            @staticmethod
            @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
            def backward(context: Any, *cotangents: Any) -> tuple[Any, ...]:
                found = context.pullback(
                    {name: each for name, each in zip(outputs, cotangents, strict=True) if each is not None}
                )
                return tuple(torch.as_tensor(found[key])[index].to(value) for key, index, value in wanted)

        results = Run.apply(*(leaf.value for leaf in wanted)) if wanted else tensors_of(simulation.run(values))
        return dict(zip(outputs, results, strict=True))

    return call
