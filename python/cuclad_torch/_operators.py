"""Shared libraries, and the operators in them."""

import ctypes
import numbers
import operator
import os
from collections.abc import Sequence

import torch

from . import _abi, _autograd
from ._arguments import Argument, check_range
from ._native import Launch
from ._signature import Signature


class Kernel:
    """A kernel that was offered with CLAD_KERNEL_OPERATOR."""

    def __init__(self, signature: Signature) -> None:
        self._signature = signature

    @property
    def device_type(self) -> str:
        """Where its tensors go: "cuda", or "cpu" if it was built for the simulator."""
        return self._signature.device_type

    def __call__(
        self,
        *arguments: Argument,
        grid: int | Sequence[int],
        block: int | Sequence[int],
        shared_bytes: int = 0,
    ) -> tuple[torch.Tensor, ...]:
        """Launches it on the current stream. Returns each Output and Updated."""
        launch = Launch(
            self._dimensions("grid", grid),
            self._dimensions("block", block),
            self._size("shared_bytes", shared_bytes),
        )
        return _autograd.apply(self._signature, launch, arguments)

    def _size(self, name: str, size: object) -> int:
        label = f"{self._signature.name}(): {name}"
        if not isinstance(size, numbers.Integral):
            raise TypeError(f"{label} takes integers, not {type(size).__name__}")
        check_range(label, operator.index(size), "uint32")
        return operator.index(size)

    def _dimensions(self, name: str, given: int | Sequence[int]) -> tuple[int, ...]:
        sizes = given if isinstance(given, Sequence) else [given]
        if not 1 <= len(sizes) <= 3:
            raise ValueError(f"{self._signature.name}(): {name} takes 1 to 3 sizes")
        return (*(self._size(name, size) for size in sizes), 1, 1)[:3]


class Function:
    """A host function that was offered with CLAD_HOST_OPERATOR."""

    def __init__(self, signature: Signature) -> None:
        self._signature = signature

    @property
    def device_type(self) -> str:
        """Where its device memory is: "cuda", or "cpu" for the simulator."""
        return self._signature.device_type

    def __call__(self, *arguments: Argument) -> tuple[torch.Tensor, ...]:
        """Returns the function's number if it has one, and each Output and Updated."""
        return _autograd.apply(self._signature, Launch(), arguments)


class Library:
    """A shared library that defines operators. It stays loaded."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = os.path.abspath(path)
        self._library = ctypes.CDLL(self._path)

    def kernel(self, name: str) -> Kernel:
        signature = self._find(name)
        if not signature.is_kernel:
            raise TypeError(f"'{name}' is a host function; use .function('{name}')")
        return Kernel(signature)

    def function(self, name: str) -> Function:
        signature = self._find(name)
        if signature.is_kernel:
            raise TypeError(f"'{name}' is a kernel; use .kernel('{name}')")
        return Function(signature)

    def _find(self, name: str) -> Signature:
        try:
            describe = self._library[f"clad_operator_{name}"]
        except AttributeError:
            raise LookupError(
                f"{self._path} has no operator '{name}'; define it with "
                "CLAD_KERNEL_OPERATOR or CLAD_HOST_OPERATOR"
            ) from None
        describe.restype = ctypes.POINTER(_abi.Description)
        return Signature(name, describe().contents)
