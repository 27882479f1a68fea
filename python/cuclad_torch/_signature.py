"""What a library says about an operator."""

from dataclasses import dataclass

import torch

from . import _abi
from ._abi import Passing


@dataclass(frozen=True)
class Parameter:
    name: str
    label: str  # Starts an error message.
    passing: Passing
    type_name: str
    alignment: int
    is_requested: bool
    on_device: bool  # For a number, this says where its adjoint is.

    @property
    def is_pointer(self) -> bool:
        return self.passing in (Passing.CONST_POINTER, Passing.POINTER)

    @property
    def is_real(self) -> bool:
        return "float" in self.type_name

    @property
    def dtype(self) -> torch.dtype:
        dtype: torch.dtype | None = getattr(torch, self.type_name, None)
        if dtype is None:
            raise TypeError(
                f"{self.label} holds {self.type_name}, which this PyTorch lacks"
            )
        return dtype


class Signature:
    def __init__(self, name: str, description: _abi.Description) -> None:
        if description.format != _abi.FORMAT:
            raise RuntimeError(
                f"'{name}' was built with another version of cuclad than this package's"
            )
        if description.error:
            raise RuntimeError(description.error.decode())
        self.name = name
        self.description = description
        self.is_kernel = description.on_device is None
        self.device_type = "cpu" if description.is_simulated else "cuda"
        self.result: torch.dtype | None = (
            getattr(torch, description.result.decode()) if description.result else None
        )

        names = description.names.decode().split(",")
        listed = (description.on_device or b"").decode().split(",")
        on_device = {each.strip() for each in listed} - {""}
        self.parameters = [
            Parameter(
                name=names[i],
                label=f"{name}(): '{names[i]}'",
                passing=Passing(each.passing),
                type_name=(each.dtype or b"").decode(),
                alignment=each.alignment,
                is_requested=bool(description.requested >> i & 1),
                on_device=self.is_kernel or names[i] in on_device,
            )
            for i, each in enumerate(
                description.parameters[: description.parameter_count]
            )
        ]
        # The caller passes no stream: it is PyTorch's current one.
        self.given = [p for p in self.parameters if p.passing != Passing.STREAM]
        self._check(on_device)

    def _check(self, on_device: set[str]) -> None:
        if unknown := on_device - {p.name for p in self.parameters if p.is_pointer}:
            raise ValueError(
                f"CLAD_HOST_OPERATOR puts '{min(unknown)}' on the device, "
                f"but '{self.name}' has no such pointer"
            )
        if on_device and not self.description.has_cuda:
            raise ValueError(
                f"'{self.name}' takes device memory, so it must be in a CUDA file"
            )
        for parameter in self.parameters:
            if parameter.is_requested and not parameter.is_real:
                raise ValueError(
                    f"{parameter.label} is requested, but PyTorch differentiates "
                    "only reals; name those in the operator's definition"
                )
