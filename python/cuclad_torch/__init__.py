"""PyTorch operators from kernels and host functions that cuclad differentiates.

library = cuclad_torch.Library("libwave.so")
wave = library.kernel("wave")
(y,) = wave(Output(x.shape), x, len(x), grid=1, block=256)
"""

from ._arguments import Output, Scratch, Updated
from ._operators import Function, Kernel, Library

__all__ = ["Function", "Kernel", "Library", "Output", "Scratch", "Updated"]
