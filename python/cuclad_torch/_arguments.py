"""The arguments of a call, and the checks that keep bad ones from native code."""

import numbers
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import torch

from ._abi import Passing
from ._signature import Parameter, Signature


@dataclass(frozen=True)
class Output:
    """A new tensor of zeros, which the operator writes and then returns."""

    shape: int | Sequence[int]


@dataclass(frozen=True)
class Scratch:
    """A new tensor of zeros, which the operator may use and does not return."""

    shape: int | Sequence[int]


@dataclass(frozen=True)
class Updated:
    """A copy of a tensor, which the operator changes and then returns."""

    tensor: torch.Tensor


Argument: TypeAlias = "torch.Tensor | float | Output | Scratch | Updated | None"


def tensor_of(argument: Argument) -> torch.Tensor | None:
    given = argument.tensor if isinstance(argument, Updated) else argument
    return given if isinstance(given, torch.Tensor) else None


def check(signature: Signature, arguments: Sequence[Argument]) -> torch.device | None:
    """Raises on a wrong argument. Returns the device, if the call needs one."""
    if len(arguments) != len(signature.given):
        names = ", ".join(parameter.name for parameter in signature.given)
        raise TypeError(
            f"{signature.name}() takes {len(signature.given)} arguments ({names}), "
            f"but was given {len(arguments)}"
        )
    device = None
    for parameter, argument in zip(signature.given, arguments, strict=True):
        if parameter.is_pointer:
            _check_pointer(signature, parameter, argument)
        else:
            _check_number(parameter, argument)
        tensor = tensor_of(argument)
        if tensor is None:
            continue
        _check_tensor(parameter, tensor)
        if parameter.is_pointer:
            _check_device(signature, parameter, tensor, device)
            device = tensor.device if parameter.on_device else device
        if parameter.passing == Passing.CONST_POINTER:
            _check_layout(parameter, tensor)

    if device is None and any(parameter.on_device for parameter in signature.given):
        if signature.device_type == "cpu":
            return torch.device("cpu")
        return torch.device("cuda", torch.cuda.current_device())
    return device


def _refuse(parameter: Parameter, wanted: str, argument: object) -> TypeError:
    return TypeError(f"{parameter.label} takes {wanted}, not {type(argument).__name__}")


def _check_pointer(signature: Signature, parameter: Parameter, given: Argument) -> None:
    if given is None:
        return
    if parameter.passing == Passing.CONST_POINTER:
        if not isinstance(given, torch.Tensor):
            raise _refuse(parameter, "a tensor or None", given)
        return
    if not isinstance(given, Output | Scratch | Updated):
        raise TypeError(
            f"{parameter.label} may be written, so it takes Output(shape), "
            "Scratch(shape) or Updated(tensor); if it is only read, declare it const"
        )
    if isinstance(given, Updated) and tensor_of(given) is None:
        raise _refuse(parameter, "Updated(tensor)", given.tensor)
    if isinstance(given, Scratch) or not parameter.is_real:
        return
    if not parameter.is_requested:
        raise ValueError(
            f"{parameter.label} is not requested, so no gradient could flow back from "
            "it; request it in the operator's definition, or pass Scratch(shape)"
        )
    if signature.result is not None:
        raise ValueError(
            f"{parameter.label} cannot be a result beside the number that the function "
            "returns; write that through a pointer too, or pass Scratch(shape)"
        )


def _check_number(parameter: Parameter, given: Argument) -> None:
    if parameter.is_real:
        if isinstance(given, torch.Tensor):
            if given.numel() != 1:
                raise ValueError(
                    f"{parameter.label} is one number, "
                    f"but the tensor has {given.numel()}"
                )
        elif not isinstance(given, numbers.Real):
            raise _refuse(parameter, "a number, or a tensor that holds one", given)
    elif isinstance(given, numbers.Integral):
        check_range(parameter.label, operator.index(given), parameter.type_name)
    else:
        raise _refuse(parameter, "an integer", given)


def check_range(label: str, value: int, type_name: str) -> None:
    """ctypes would wrap the value round in silence."""
    bits = 1 if type_name == "bool" else int(type_name.rpartition("t")[2])
    least = -(1 << bits - 1) if type_name.startswith("int") else 0
    if not least <= value < least + (1 << bits):
        raise OverflowError(f"{label} is {value}, which does not fit in {type_name}")


def _check_tensor(parameter: Parameter, tensor: torch.Tensor) -> None:
    if tensor.dtype != parameter.dtype:
        raise TypeError(
            f"{parameter.label} must be {parameter.dtype}, but is {tensor.dtype}"
        )
    if tensor.layout != torch.strided or tensor.is_nested:
        raise ValueError(f"{parameter.label} must be a dense tensor")
    if tensor.requires_grad and not parameter.is_requested and torch.is_grad_enabled():
        raise ValueError(
            f"{parameter.label} requires a gradient, but is not requested; "
            "request it in the operator's definition, or pass it detached"
        )


def _check_device(
    signature: Signature,
    parameter: Parameter,
    tensor: torch.Tensor,
    earlier: torch.device | None,
) -> None:
    wanted = signature.device_type if parameter.on_device else "cpu"
    if tensor.device.type != wanted:
        reason = ""
        if not parameter.on_device:
            reason = ", as CLAD_HOST_OPERATOR does not put it on the device"
        elif wanted == "cpu":
            reason = ", as the library was built for the simulator"
        raise ValueError(
            f"{parameter.label} must be on {wanted}{reason}, but is on {tensor.device}"
        )
    if parameter.on_device and earlier not in (None, tensor.device):
        raise ValueError(
            f"{parameter.label} is on {tensor.device}, "
            f"but an earlier argument is on {earlier}"
        )


def _check_layout(parameter: Parameter, tensor: torch.Tensor) -> None:
    if not tensor.is_contiguous():
        raise ValueError(
            f"{parameter.label} must be contiguous, but has the strides "
            f"{tensor.stride()}; pass its .contiguous()"
        )
    if tensor.is_neg():
        raise ValueError(
            f"{parameter.label} is a negated view; pass its .resolve_neg()"
        )


def check_alignment(parameter: Parameter, tensor: torch.Tensor) -> None:
    """This comes late, as what torch.func passes has no address."""
    if tensor.data_ptr() % parameter.alignment:
        raise ValueError(
            f"{parameter.label} must be aligned to {parameter.alignment} bytes; "
            "pass its .clone()"
        )
