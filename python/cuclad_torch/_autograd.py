"""An operator as a node of PyTorch's graph.

A generated gradient runs the function again before it reverses it. So the forward
pass saves only its inputs, and the backward pass makes the outputs anew.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from . import _arguments, _native
from ._abi import Passing
from ._arguments import Argument, Output, Scratch
from ._native import Launch, Value
from ._signature import Parameter, Signature


@dataclass(frozen=True)
class Plan:
    """A call without its tensors, which autograd must hold itself."""

    signature: Signature
    launch: Launch
    device: torch.device | None
    others: list[float | Output | Scratch | None]
    returned: list[int]  # The positions of the arguments that are results.

    def zeros(self, parameter: Parameter, shape: int | Sequence[int]) -> torch.Tensor:
        device = self.device if parameter.on_device else "cpu"
        return torch.zeros(shape, dtype=parameter.dtype, device=device)

    def values(self, tensors: Sequence[torch.Tensor | None]) -> list[Value]:
        values: list[Value] = []
        for parameter, other, tensor in zip(
            self.signature.given, self.others, tensors, strict=True
        ):
            if isinstance(other, Output | Scratch):
                values.append(self.zeros(parameter, other.shape))
            elif tensor is None or not parameter.is_pointer:
                values.append(other)
            elif parameter.passing == Passing.POINTER:
                values.append(_copy(tensor))
            else:
                values.append(tensor)
        return values


def _copy(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.clone(memory_format=torch.contiguous_format)


class CucladOperator(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, plan: Plan, *tensors: torch.Tensor | None
    ) -> tuple[Value, ...]:
        values = plan.values(tensors)
        number = _native.run(plan.signature, plan.launch, plan.device, values)
        ctx.plan = plan
        ctx.save_for_backward(*tensors)
        results = [values[i] for i in plan.returned]
        if number is not None:
            # Autograd takes the backward pass's device and stream from the results.
            results.insert(0, number.to(plan.device or "cpu"))
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *incoming: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        plan: Plan = ctx.plan
        signature = plan.signature
        # once_differentiable would let some second derivatives pass as zero.
        if torch.is_grad_enabled():
            raise RuntimeError(
                f"{signature.name}() has no second derivative, "
                "so it cannot be used with create_graph=True"
            )
        tensors = ctx.saved_tensors
        # A hook on saved tensors, such as save_on_cpu, need not keep their layout.
        values = plan.values([t if t is None else t.contiguous() for t in tensors])
        seeds = dict(zip(reversed(plan.returned), reversed(incoming), strict=False))

        adjoints: list[torch.Tensor | None] = []
        for i, (parameter, value) in enumerate(
            zip(signature.given, values, strict=True)
        ):
            if not parameter.is_requested or value is None:
                adjoints.append(None)
            elif i in seeds:
                # The gradient uses its seeds up, and others may share this tensor.
                adjoints.append(_copy(seeds[i]))
            else:
                shape = value.shape if isinstance(value, torch.Tensor) else ()
                adjoints.append(plan.zeros(parameter, shape))
        _native.run(signature, plan.launch, plan.device, values, adjoints)

        gradients: list[torch.Tensor | None] = [None]
        for tensor, adjoint, needed in zip(
            tensors, adjoints, ctx.needs_input_grad[1:], strict=True
        ):
            if needed and adjoint is not None:
                adjoint = adjoint.to(tensor.device).view(tensor.shape)
                if signature.result is not None:  # Its seed was 1.
                    adjoint *= incoming[0].to(adjoint)
            gradients.append(adjoint if needed else None)
        return tuple(gradients)


def apply(
    signature: Signature, launch: Launch, arguments: Sequence[Argument]
) -> tuple[torch.Tensor, ...]:
    device = _arguments.check(signature, arguments)
    tensors = [_arguments.tensor_of(argument) for argument in arguments]
    others: list[float | Output | Scratch | None] = []
    returned = []
    for i, (parameter, argument) in enumerate(
        zip(signature.given, arguments, strict=True)
    ):
        if isinstance(argument, Output | _arguments.Updated):
            returned.append(i)
        if isinstance(argument, torch.Tensor):
            others.append(None if parameter.is_pointer else argument.item())
        else:
            others.append(
                None if isinstance(argument, _arguments.Updated) else argument
            )
    if not returned and signature.result is None:
        raise ValueError(
            f"{signature.name}() would return nothing; pass an Output or an Updated"
        )
    plan = Plan(signature, launch, device, others, returned)
    results: tuple[torch.Tensor, ...] = CucladOperator.apply(plan, *tensors)
    return results
