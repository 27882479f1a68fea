"""A call of an operator, and its derivatives, on plain tensors.

A generated derivative runs the function again. So only the inputs are kept, and
each derivative makes the outputs anew.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import torch

from . import _native
from ._abi import Passing
from ._arguments import Output, Scratch, check_alignment
from ._native import Launch, Value
from ._signature import Parameter, Signature

# For derivatives, None stands for zeros.
Tensors: TypeAlias = Sequence[torch.Tensor | None]


@dataclass(frozen=True)
class Plan:
    """A call without its tensors, which autograd must hold itself.

    Tensors, tangents and gradients have an item for each argument, and seeds have
    one for each result.
    """

    signature: Signature
    launch: Launch
    device: torch.device | None
    others: list[float | Output | Scratch | None]
    returned: list[int]  # The positions of the arguments that are results.

    def results(self, tensors: Tensors) -> Tensors:
        values = self._values(tensors)
        number = _native.run(self.signature, self.launch, self.device, values)
        return self._gather(number, values)

    def pushforward(self, tensors: Tensors, tangents: Tensors) -> Tensors:
        """The tangents of the results."""
        values = self._values(tensors)
        moved = self._tangents(values, tangents)
        number = _native.run(self.signature, self.launch, self.device, values, moved)
        return self._gather(number, moved)

    def pullback(
        self, tensors: Tensors, seeds: Tensors, tangents: Tensors | None = None
    ) -> Tensors:
        """The gradients; or, given tangents, how they change along those."""
        values = self._values(tensors)
        seeded = dict(zip(reversed(self.returned), reversed(seeds), strict=False))
        groups = [self._buffers(values, [seeded.get(i) for i in range(len(values))])]
        moved = None
        if tangents is not None:
            moved = self._tangents(values, tangents)
            groups.append(self._buffers(values, [None] * len(values)))
        _native.run(self.signature, self.launch, self.device, values, moved, *groups)

        gradients: list[torch.Tensor | None] = []
        for tensor, found in zip(tensors, groups[-1], strict=True):
            if tensor is None or found is None:
                gradients.append(None)
                continue
            found = found.to(tensor.device).view(tensor.shape)
            if self.signature.result is not None:  # Its seed was 1.
                found *= 0 if seeds[0] is None else seeds[0].to(found)
            # Forward mode treats a view as part of its base.
            gradients.append(found.detach())
        return gradients

    def _zeros(self, parameter: Parameter, shape: int | Sequence[int]) -> torch.Tensor:
        device = self.device if parameter.on_device else "cpu"
        return torch.zeros(shape, dtype=parameter.dtype, device=device)

    def _values(self, tensors: Tensors) -> list[Value]:
        values: list[Value] = []
        for parameter, other, tensor in zip(
            self.signature.given, self.others, tensors, strict=True
        ):
            if isinstance(other, Output | Scratch):
                values.append(self._zeros(parameter, other.shape))
            elif tensor is None or not parameter.is_pointer:
                values.append(other)
            elif parameter.passing == Passing.POINTER:
                values.append(tensor.clone(memory_format=torch.contiguous_format))
            else:
                # A hook on saved tensors, such as save_on_cpu, may change the layout.
                values.append(tensor := tensor.contiguous())
                check_alignment(parameter, tensor)
        return values

    def _buffers(self, values: Sequence[Value], contents: Tensors) -> Tensors:
        """A new one for each requested argument, as a derivative overwrites them."""
        buffers: list[torch.Tensor | None] = []
        for parameter, value, content in zip(
            self.signature.given, values, contents, strict=True
        ):
            if not parameter.is_requested or value is None:
                buffers.append(None)
                continue
            shape = value.shape if isinstance(value, torch.Tensor) else ()
            buffer = self._zeros(parameter, shape)
            if content is not None:
                buffer.copy_(content.reshape(shape))
            buffers.append(buffer)
        return buffers

    def _tangents(self, values: Sequence[Value], tangents: Tensors) -> list[Value]:
        return [
            buffer if buffer is None or parameter.is_pointer else buffer.item()
            for parameter, buffer in zip(
                self.signature.given, self._buffers(values, tangents), strict=True
            )
        ]

    def _gather(self, number: torch.Tensor | None, values: Sequence[Value]) -> Tensors:
        chosen = (values[i] for i in self.returned)
        results = [each if isinstance(each, torch.Tensor) else None for each in chosen]
        if number is not None:
            # Autograd takes the backward pass's device and stream from the results.
            results.insert(0, number.to(self.device or "cpu"))
        return results
