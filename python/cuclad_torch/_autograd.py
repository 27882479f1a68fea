"""An operator and its derivatives as nodes of PyTorch's graph.

Each node's derivatives are other nodes, so that they can be differentiated too.
"""

from collections.abc import Sequence
from typing import Any, TypeVar

import torch

from . import _arguments
from ._arguments import Argument, Output, Scratch
from ._native import Launch
from ._plan import Plan, Tensors
from ._signature import Signature

Class = TypeVar("Class", bound=type["Node"])


class Node(torch.autograd.Function):
    """Its inputs are a Plan, the operator's tensors, and perhaps more."""

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.plan, *tensors = inputs
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*tensors)
        ctx.save_for_forward(*tensors)


def _portable(node: Class) -> Class:
    """PyTorch 1 does not call setup_context."""
    compute = node.forward

    def forward(ctx: Any, *inputs: Any) -> Any:
        Node.setup_context(ctx, inputs, None)
        return compute(*inputs)

    if not hasattr(torch.autograd.Function, "setup_context"):
        node.forward = staticmethod(forward)
    return node


def _split(plan: Plan, inputs: Tensors) -> tuple[Tensors, Tensors]:
    """One for each argument, and the rest."""
    return inputs[: len(plan.others)], inputs[len(plan.others) :]


def _require_second_order(plan: Plan, lack: str) -> None:
    if not plan.signature.description.has_second_order:
        kind = "KERNEL" if plan.signature.is_kernel else "HOST"
        raise RuntimeError(
            f"{plan.signature.name}() has no {lack}; "
            f"define it with CLAD_SECOND_ORDER_{kind}_OPERATOR"
        )


@_portable
class CucladOperator(Node):
    @staticmethod
    def forward(plan: Plan, *tensors: torch.Tensor | None) -> Tensors:
        return tuple(plan.results(tensors))

    @staticmethod
    def backward(ctx: Any, *seeds: torch.Tensor | None) -> Tensors:
        if not torch.is_grad_enabled():
            return None, *ctx.plan.pullback(ctx.saved_tensors, seeds)
        # once_differentiable would let some second derivatives pass as zero.
        _require_second_order(ctx.plan, "second derivative for create_graph=True")
        return None, *CucladPullback.apply(ctx.plan, *ctx.saved_tensors, *seeds)

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: torch.Tensor | None) -> Any:
        _require_second_order(ctx.plan, "forward mode")
        for parameter, tangent in zip(ctx.plan.signature.given, tangents, strict=True):
            if tangent is not None and not parameter.is_requested:
                raise ValueError(
                    f"{parameter.label} has a tangent, but is not requested; "
                    "request it in the operator's definition, or pass it detached"
                )
        return CucladPushforward.apply(ctx.plan, *ctx.saved_tensors, *tangents)


@_portable
class CucladPushforward(Node):
    """Tangents follow the tensors."""

    @staticmethod
    def forward(plan: Plan, *inputs: torch.Tensor | None) -> Tensors:
        return tuple(plan.pushforward(*_split(plan, inputs)))

    @staticmethod
    def backward(ctx: Any, *seeds: torch.Tensor | None) -> Tensors:
        tensors, tangents = _split(ctx.plan, ctx.saved_tensors)
        gradients = CucladPullback.apply(ctx.plan, *tensors, *seeds)
        return (
            None,
            *CucladCurvature.apply(ctx.plan, *tensors, *tangents, *seeds),
            *_only_for(tangents, gradients),
        )


@_portable
class CucladPullback(Node):
    """Seeds follow the tensors."""

    @staticmethod
    def forward(plan: Plan, *inputs: torch.Tensor | None) -> Tensors:
        return tuple(plan.pullback(*_split(plan, inputs)))

    @staticmethod
    def backward(ctx: Any, *tangents: torch.Tensor | None) -> Tensors:
        tensors, seeds = _split(ctx.plan, ctx.saved_tensors)
        return (
            None,
            *CucladCurvature.apply(ctx.plan, *tensors, *tangents, *seeds),
            *_only_for(seeds, CucladPushforward.apply(ctx.plan, *tensors, *tangents)),
        )

    @staticmethod
    def jvp(ctx: Any, _: None, *moved: torch.Tensor | None) -> Tensors:
        tensors, seeds = _split(ctx.plan, ctx.saved_tensors)
        tangents, of_seeds = _split(ctx.plan, moved)
        return tuple(
            None if bent is None else bent + pulled
            for bent, pulled in zip(
                CucladCurvature.apply(ctx.plan, *tensors, *tangents, *seeds),
                CucladPullback.apply(ctx.plan, *tensors, *of_seeds),
                strict=True,
            )
        )


@_portable
class CucladCurvature(Node):
    """Tangents follow the tensors, and then seeds."""

    @staticmethod
    def forward(plan: Plan, *inputs: torch.Tensor | None) -> Tensors:
        tensors, rest = _split(plan, inputs)
        tangents, seeds = _split(plan, rest)
        return tuple(plan.pullback(tensors, seeds, tangents))

    @staticmethod
    def backward(ctx: Any, *_: torch.Tensor | None) -> Tensors:
        raise RuntimeError(f"{ctx.plan.signature.name}() has no third derivative")


def _only_for(inputs: Tensors, gradients: Tensors) -> Tensors:
    """Autograd takes no gradient for an input that was None."""
    return [
        None if given is None else found
        for given, found in zip(inputs, gradients, strict=True)
    ]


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
