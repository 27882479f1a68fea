"""Trains a network through the kernel in spline.cu.

cuclad++ -O2 -shared -fPIC spline.cu -o libspline.so    # --cpu without a GPU
python3 train.py libspline.so
"""

import sys

import torch
from cuclad_torch import Kernel, Library, Output


class Spline(torch.nn.Module):
    """Starts as the identity, so whatever is not linear has to be learnt."""

    def __init__(self, kernel: Kernel, channels: int, count: int = 12) -> None:
        super().__init__()
        self.kernel = kernel
        line = (torch.arange(count) - 1) * 6 / (count - 3) - 3
        self.knots = torch.nn.Parameter(line.repeat(channels, 1))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        rows = len(x)
        channels, count = self.knots.shape
        arguments = (Output((rows, channels)), x, self.knots, rows, channels, count)
        (y,) = self.kernel(*arguments, grid=(x.numel() + 127) // 128, block=128)
        return y


def main() -> int:
    if len(sys.argv) != 2:
        print(__doc__, file=sys.stderr)
        return 2
    kernel = Library(sys.argv[1]).kernel("spline")
    torch.manual_seed(0)
    model = torch.nn.Sequential(
        torch.nn.Linear(2, 8), Spline(kernel, 8), torch.nn.Linear(8, 1)
    ).to(kernel.device_type)
    points = (torch.rand(256, 2) * 4 - 2).to(kernel.device_type)
    wanted = torch.sin(2 * points[:, :1]) * torch.cos(points[:, 1:])

    optimizer = torch.optim.Adam(model.parameters(), lr=0.03)
    for step in range(301):
        optimizer.zero_grad()
        loss = (model(points) - wanted).square().mean()
        loss.backward()
        optimizer.step()
        if step % 50 == 0:
            print(f"step {step:3}  loss {loss.item():.5f}")

    explained = 1 - loss.item() / wanted.var().item()
    print(f"The network explains {explained:.1%} of the variance.")
    return 0 if explained > 0.99 else 1


if __name__ == "__main__":
    sys.exit(main())
