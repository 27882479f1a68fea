"""check_operators.py CUDA-LIBRARY PLAIN-LIBRARY

Values are compared with PyTorch's own operators, and gradients with its finite
differences.
"""

import sys
import unittest
from collections.abc import Callable

import torch
from cuclad_torch import Library, Output, Scratch, Updated
from torch import Tensor
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.testing import assert_close

cuda, plain = Library(sys.argv[1]), Library(sys.argv[2])
wave_kernel = cuda.kernel("wave")
power = plain.function("power")
DEVICE = wave_kernel.device_type


def reals(*shape: int, device: str = DEVICE) -> Tensor:
    return (torch.rand(shape, dtype=torch.float64) + 0.5).to(device).requires_grad_()


def wave(a: Tensor, b: Tensor, phase: Tensor | float = 0.25) -> Tensor:
    n = a.numel()
    return wave_kernel(Output(a.shape), a, b, phase, n, grid=(n + 3) // 4, block=4)[0]


def advance(u: Tensor, rate: Tensor | float) -> Tensor:
    return u + rate * torch.sin(u.roll(-1) - u)


def solve(u: Tensor, rates: Tensor) -> Tensor:
    return cuda.function("solve")(Updated(u), Scratch(len(u)), rates, len(u), 3)[0]


def solve_in_torch(u: Tensor, rates: Tensor) -> Tensor:
    for _ in range(3):
        u = advance(advance(u, rates[0]), rates[1])
    return u


def step(u: Tensor) -> Tensor:
    return cuda.function("step")(Output(len(u)), u, len(u))[0]


def first(u: Tensor, rate: Tensor | float) -> Tensor:
    return cuda.function("first")(u, rate, len(u))[0]


class Gradients(unittest.TestCase):
    def agree(
        self, ours: Callable[..., object], theirs: Callable[..., object], *at: Tensor
    ) -> None:
        before = [each.detach().clone() for each in at]
        assert_close(ours(*at), theirs(*at))
        # Atomics may add in another order each time.
        self.assertTrue(gradcheck(ours, at, nondet_tol=1e-12))
        assert_close(list(at), before, rtol=0, atol=0)

    def test_kernel(self) -> None:
        at = reals(2, 3), reals(2, 3), reals()
        self.agree(wave, lambda a, b, phase: 2 * a * torch.sin(b + phase), *at)

    def test_views_that_overlap(self) -> None:
        self.agree(
            lambda x: wave(x[:-1], x[1:]) + wave(x[1:], x[1:]),
            lambda x: 2 * (x[:-1] + x[1:]) * torch.sin(x[1:] + 0.25),
            reals(6),
        )

    def test_several_results(self) -> None:
        bins = torch.tensor([0, 1, 1, 0, 2, 1], device=DEVICE)

        def ours(x: Tensor) -> tuple[Tensor, ...]:
            # More shared memory than a kernel gets without asking.
            arguments = Updated(x[::2]), Output(3), Output(6), bins, True
            return cuda.kernel("bin")(
                *arguments, grid=1, block=(3, 2), shared_bytes=50_000
            )

        def theirs(x: Tensor) -> tuple[Tensor, ...]:
            x = x[::2]
            return (
                x * x.roll(-1),
                x.new_zeros(3).index_add(0, bins, x * x),
                (x > 1).int(),
            )

        self.agree(ours, theirs, reals(12))

    def test_narrow_and_vector_types(self) -> None:
        x = torch.tensor([[1.0, 2.0], [3.0, 4.0]], device=DEVICE, requires_grad=True)
        (y,) = cuda.kernel("cross")(Output(2), x, grid=1, block=2)
        assert_close(y, x.prod(1).half())
        y.backward(y.new_tensor([1, 2]))
        assert_close(x.grad, x.new_tensor([[2, 1], [8, 6]]))

    def test_loop_of_launches(self) -> None:
        self.agree(solve, solve_in_torch, reals(5), reals(2, device="cpu"))

    def test_returned_number(self) -> None:
        self.agree(
            lambda u, rate: 3 * first(u, rate),
            lambda u, rate: 3 * advance(u, rate)[0] ** 2,
            reals(4),
            reals(device="cpu"),
        )

    def test_plain_function(self) -> None:
        x, weights, p = (reals(n, device="cpu") for n in (4, 4, 1))
        self.agree(
            lambda x, weights, p: power(x, weights, 4, p)[0].square(),
            lambda x, weights, p: (weights * x**p).sum().square(),
            x,
            weights,
            p,
        )
        self.agree(lambda x: power(x, None, 4, 3)[0], lambda x: (x**3).sum(), x)
        both = plain.function("both")
        self.agree(lambda p: both(Scratch(1), Scratch(1), p)[0], lambda p: p[0] ** 3, p)

    def test_incoming_gradient_stays(self) -> None:
        x, seed = reals(5), reals(5).detach()
        kept = seed.clone()
        wave(x, x).backward(seed)
        solve(x, reals(2, device="cpu")).backward(seed)
        assert_close(seed, kept, rtol=0, atol=0)

    def test_empty(self) -> None:
        x = reals(0)
        wave(x, x).sum().backward()
        assert_close(x.grad, torch.zeros_like(x))

    @unittest.skipUnless(DEVICE == "cuda", "only a GPU has PyTorch's streams")
    def test_current_stream(self) -> None:
        def late(x: Tensor) -> Tensor:
            torch.cuda._sleep(20_000_000)
            return x.clone()

        rates = reals(2, device="cpu")
        calls: list[Callable[[Tensor], Tensor]] = [
            lambda u: wave(u, u),
            step,
            lambda u: solve(u, rates),
            lambda u: first(u, 0.5),
        ]
        stream = torch.cuda.Stream()
        for call in calls * 2:  # The first round's allocations wait for the device.
            x = reals(8)
            wanted = call(x)
            slopes = torch.autograd.grad(wanted.square().sum(), x)
            torch.cuda.synchronize()
            with torch.cuda.stream(stream):
                # On any other stream, the operator would run before its input is there.
                leaf = late(x.detach()).requires_grad_()
                got = call(leaf)
                got.register_hook(late)
                assert_close(torch.autograd.grad(got.square().sum(), leaf), slopes)
                assert_close(got, wanted)

    @unittest.skipUnless(DEVICE == "cuda", "the simulator waits for each call")
    def test_nothing_waits(self) -> None:
        x = reals(8)
        for wait in (0, 1_000_000_000):  # The first round loads the kernels.
            torch.cuda._sleep(wait)
            step(wave(x, x)).sum().backward()
        self.assertFalse(torch.cuda.current_stream().query())


class SecondOrder(unittest.TestCase):
    def cases(self) -> list[tuple[Callable[..., Tensor], tuple[Tensor, ...]]]:
        of_x = plain.function("power_of_x")
        return [
            (wave, (reals(3), reals(3), reals())),
            (lambda a: wave(a, a), (reals(2, 2),)),
            (solve, (reals(3), reals(2, device="cpu"))),
            (first, (reals(3), reals(1, device="cpu"))),
            (lambda x: of_x(x, None, 3, 2.5)[0], (reals(3, device="cpu"),)),
        ]

    def test_finite_differences(self) -> None:
        for f, at in self.cases():
            gradcheck(f, at, check_forward_ad=True, nondet_tol=1e-12)
            gradgradcheck(f, at, check_fwd_over_rev=True, nondet_tol=1e-12)

    @unittest.skipUnless(hasattr(torch, "func"), "needs PyTorch 2")
    def test_transforms(self) -> None:
        at, along = (
            (reals(3), reals(2, device="cpu")),
            (reals(3), torch.ones(2).double()),
        )

        def derivatives(f: Callable[..., Tensor]) -> object:
            def slope(*x: Tensor) -> Tensor:
                total: Tensor = torch.func.jvp(f, x, along)[1].sum()
                return total

            gradient = torch.func.grad(lambda *x: f(*x).square().sum(), (0, 1))
            return (
                torch.func.jvp(f, at, along),
                torch.func.jvp(gradient, at, along),
                torch.func.grad(slope, (0, 1))(*at),
            )

        assert_close(derivatives(solve), derivatives(solve_in_torch))

    def test_what_is_missing_raises(self) -> None:
        x, u = reals(3, device="cpu"), reals(3)
        with forward_ad.dual_level():
            with self.assertRaisesRegex(RuntimeError, "no forward mode"):
                step(forward_ad.make_dual(u, u))
            weights = forward_ad.make_dual(x.detach(), x.detach())
            with self.assertRaisesRegex(ValueError, "'weights' has a tangent"):
                plain.function("power_of_x")(x, weights, 3, 2)
        y = wave(u, u)
        with self.assertRaisesRegex(RuntimeError, "no third derivative"):
            for _ in range(3):
                (y,) = torch.autograd.grad(y.sum(), u, create_graph=True)


class Refusals(unittest.TestCase):
    def refuses(
        self, kind: type[Exception], text: str, call: Callable[[], object]
    ) -> None:
        with self.subTest(text), self.assertRaisesRegex(kind, text):
            call()

    def test_tensors(self) -> None:
        x, square = reals(4), reals(2, 2)
        other = x.to("cpu" if DEVICE == "cuda" else "meta")
        negated = torch._neg_view(x)
        odd = x.new_zeros(5).float()[1:]
        cross = cuda.kernel("cross")
        for kind, text, call in [
            (
                TypeError,
                "'b' must be torch.float64, but is",
                lambda: wave(x, x.float()),
            ),
            (
                ValueError,
                f"'b' must be on {DEVICE}.* but is on",
                lambda: wave(x, other),
            ),
            (ValueError, "'x' must be on cpu", lambda: power(x.to("meta"), None, 4, 2)),
            (ValueError, "'b' must be contiguous", lambda: wave(x, square.T)),
            (ValueError, "'b' must be a dense", lambda: wave(x, x.to_sparse())),
            (ValueError, "'b' is a negated view", lambda: wave(x, negated)),
            (
                ValueError,
                "aligned to 8",
                lambda: cross(Output(2), odd, grid=1, block=2),
            ),
            (ValueError, "'phase' is one number", lambda: wave(x, x, x)),
        ]:
            self.refuses(kind, text, call)

    def test_arguments(self) -> None:
        x = reals(4, device="cpu")
        both, step = plain.function("both"), cuda.function("step")
        for kind, text, call in [
            (TypeError, r"4 arguments \(x, weights, n, p\)", lambda: power(x)),
            (TypeError, "'x' takes a tensor", lambda: power(1.0, x, 4, 2)),
            (TypeError, "'n' takes an integer", lambda: power(x, x, 4.0, 2)),
            (TypeError, "'p' takes a number", lambda: power(x, x, 4, None)),
            (OverflowError, "not fit in int16", lambda: power(x, x, 1 << 15, 2)),
            (TypeError, "'y' may be written", lambda: both(x, Scratch(1), 2)),
            (ValueError, "return nothing", lambda: step(Scratch(4), reals(4), 4)),
            (ValueError, "1 to 3 sizes", lambda: wave_kernel(grid=(), block=1)),
            (OverflowError, "grid is -1", lambda: wave_kernel(grid=-1, block=1)),
        ]:
            self.refuses(kind, text, call)

    def test_lost_derivatives(self) -> None:
        x = reals(4, device="cpu")
        both, of_x = plain.function("both"), plain.function("power_of_x")
        self.refuses(ValueError, "'weights' requires a", lambda: of_x(x, x, 4, 2))
        self.refuses(
            ValueError, "not requested", lambda: both(Scratch(1), Output(1), 2)
        )
        self.refuses(ValueError, "beside the", lambda: both(Output(1), Scratch(1), 2))
        with torch.no_grad():
            assert_close(of_x(x, x, 4, 2)[0], (x**3).sum())

        (y,) = power(x, None, 4, 2)
        self.refuses(
            RuntimeError,
            "no second derivative",
            lambda: torch.autograd.grad(y, x, create_graph=True),
        )
        x.detach().add_(1)
        self.refuses(RuntimeError, "modified by an inplace operation", y.backward)

    def test_failures(self) -> None:
        x, rates = reals(2000), reals(2, device="cpu")
        launch = Output(4), x, x, 0, 4
        for text, call in [
            ("n is negative", lambda: power(rates, None, -1, 2)),
            ("launching kernel", lambda: wave_kernel(*launch, grid=1, block=2000)),
            ("a CUDA call failed in 'step'", lambda: step(x)),
            ("an error was returned by 'solve'", lambda: solve(x, rates)),
        ]:
            self.refuses(RuntimeError, text, call)
        assert_close(step(x[:4]), advance(x[:4], 0.5))

    def test_definitions(self) -> None:
        for kind, text, call in [
            (LookupError, "no operator 'absent'", lambda: plain.kernel("absent")),
            (TypeError, "is a host function", lambda: plain.kernel("power")),
            (TypeError, "is a kernel", lambda: cuda.function("wave")),
            (RuntimeError, "use CLAD_HOST_OPERATOR", lambda: plain.kernel("no_kernel")),
            (ValueError, "'n' is requested", lambda: plain.function("everything")),
            (ValueError, "puts 'z' on the device", lambda: plain.function("misspelt")),
            (ValueError, "must be in a CUDA file", lambda: plain.function("on_device")),
        ]:
            self.refuses(kind, text, call)


if __name__ == "__main__":
    torch.manual_seed(0)
    unittest.main(argv=sys.argv[:1], verbosity=2)
