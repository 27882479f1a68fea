"""One run of a function or a derivative, on tensors that have been checked."""

import contextlib
import ctypes
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import torch

from . import _abi
from ._signature import Parameter, Signature

Value: TypeAlias = "torch.Tensor | float | None"


@dataclass(frozen=True)
class Launch:
    grid: tuple[int, ...] = (1, 1, 1)
    block: tuple[int, ...] = (1, 1, 1)
    shared_bytes: int = 0


def run(
    signature: Signature,
    launch: Launch,
    device: torch.device | None,
    values: Sequence[Value],
    tangents: Sequence[Value] | None = None,
    *adjoints: Sequence[torch.Tensor | None],
) -> torch.Tensor | None:
    """Returns the function's number, or for a jvp the tangent of that.

    A jvp has tangents, a gradient has adjoints, and an hvp has both and then
    products. Each sequence has an item for each parameter but the stream.
    """
    # CUDA refuses an empty grid, but PyTorch's operators take empty tensors.
    if 0 in launch.grid:
        return None
    given = list(zip(signature.given, values, strict=True))
    cells = [_cell(parameter, value) for parameter, value in given]
    remaining, unused = iter(cells), ctypes.c_void_p()
    call = _abi.Call(
        arguments=_pointers(
            ctypes.addressof(
                unused if parameter.passing == _abi.Passing.STREAM else next(remaining)
            )
            for parameter in signature.parameters
        ),
        device=-1 if device is None else device.index or 0,
        grid=launch.grid,
        block=launch.block,
        shared_bytes=launch.shared_bytes,
        uses_host_buffers=any(p.is_pointer and not p.on_device for p, _ in given),
    )
    addresses: list[int | None] = []
    if tangents is None:
        call.mode = _abi.Mode.GRADIENT if adjoints else _abi.Mode.FUNCTION
    else:
        call.mode = _abi.Mode.HVP if adjoints else _abi.Mode.JVP
        given += (paired := list(zip(signature.given, tangents, strict=True)))
        more = [_cell(p, tangent) for p, tangent in paired if p.is_requested]
        addresses += map(ctypes.addressof, more)
    for group in adjoints:
        given += (paired := list(zip(signature.given, group, strict=True)))
        addresses += [_address(a) for p, a in paired if p.is_requested]
    call.derivatives = _pointers(addresses)
    spans = _spans(value for parameter, value in given if parameter.on_device)
    call.buffers = (_abi.Span * len(spans))(*spans)
    call.buffer_count = len(spans)
    result = None
    if signature.result is not None:
        result = torch.zeros(2, dtype=signature.result, device="cpu")
        call.result = result.data_ptr()

    with contextlib.ExitStack() as stack:
        if device is not None and device.type == "cuda":
            stack.enter_context(torch.cuda.device(device))
            call.stream = torch.cuda.current_stream(device).cuda_stream
        description = signature.description
        error = description.call(ctypes.addressof(description), call)
    if error is not None:
        raise RuntimeError(f"{signature.name}(): {error.decode(errors='replace')}")
    return None if result is None else result[int(call.mode == _abi.Mode.JVP)].clone()


def _cell(parameter: Parameter, value: Value) -> Any:
    if parameter.is_pointer:
        return ctypes.c_void_p(_address(value))
    return _abi.VALUE_TYPES[parameter.type_name](value)


def _address(value: Value) -> int | None:
    return value.data_ptr() if isinstance(value, torch.Tensor) else None


def _pointers(addresses: Iterable[int | None]) -> "ctypes.Array[ctypes.c_void_p]":
    listed = list(addresses)
    return (ctypes.c_void_p * len(listed))(*listed)


def _spans(values: Iterable[Value]) -> list[_abi.Span]:
    """The memory of the tensors among the values, with overlaps joined."""
    joined: list[list[int]] = []
    for start, end in sorted(
        (value.data_ptr(), value.data_ptr() + value.numel() * value.element_size())
        for value in values
        if isinstance(value, torch.Tensor) and value.numel()
    ):
        if joined and start < joined[-1][1]:
            joined[-1][1] = max(joined[-1][1], end)
        else:
            joined.append([start, end])
    return [_abi.Span(start, end - start) for start, end in joined]
