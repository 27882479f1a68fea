"""Launches from within other host functions: checked ones, and those of lambdas."""

from dataclasses import replace

from callees import Library
from checks import error_check
from expressions import bounded, integer
from hosts import Host
from kernels import PARAMETERS
from scope import Scope
from statements import block
from tree import Node, node


def define_launcher(library: Library, parameters: str, *body: str) -> str:
    """A function whose last parameter is `int m`."""
    dice, name = library.dice, library.dice.name("launch")
    checks = []
    if dice.has("error-checks"):
        checks.append(error_check(dice, "cudaGetLastError() != cudaSuccess", True))
    library.define(name, f"void {name}({parameters}, int m)", *body, *checks, "}")
    return name


def add_checked_launch(host: Host) -> None:
    kernel = host.dice.choice(host.kernels)
    width, *others = kernel.shape.grid
    grid = "blocks" if others == [1, 1] else f"blocks, {others[0]}, {others[1]}"
    name = define_launcher(
        host.library,
        f"{PARAMETERS}, int blocks",
        f"dim3 grid({grid}), block{kernel.shape.block};",
        f"{kernel.name}<T><<<grid, block, {kernel.dynamic} * sizeof(T)>>>(y, x, s, p, idx, n);",
    )
    # The compiler must not know the number of blocks.
    host.setup.append(f"const int blocks = n > 0 ? {width} : 0;")

    def call(s: Scope) -> Node:
        to, source = host.two_buffers()
        rest = f"sums, {bounded(s, 1)}, indices, n, blocks, {integer(s)}"
        return node(f"{name}<T>({to}, {source}, {rest});")

    host.library.add_rule(lambda s: node(call(s), call(s)), 4)


def add_parallel_loop(host: Host) -> None:
    """A device lambda captures views, and is handed on by value."""
    dice, library = host.dice, host.library
    copied = "__host__ __device__ View(const View &other) : data(other.data) {}"
    library.declare(
        "View",
        "template <class T> struct View {",
        "T *data;",
        "explicit View(T *data) : data(data) {}",
        *[copied] * dice.randrange(2),
        "__device__ T &operator()(int j) const { return data[j]; }",
        "};",
    )
    library.declare(
        "parallelFor",
        "template <class Body> __global__ void each(int n, Body body) {",
        "const int j = blockIdx.x * blockDim.x + threadIdx.x;",
        "if (j < n) body(j);",
        "}",
        "template <class Body> void parallelFor(int n, Body body) {",
        "each<<<(n + 31) / 32, 32>>>(n, body);",
        "}",
    )
    scope = replace(
        host.device_scope,
        depth=2,
        places=("out(m)",),
        inputs=("in(m)", "in(m + @3@)", "a"),
        integers=("m",),
    )
    name = dice.name("sweep")
    library.define(
        name,
        f"void {name}(T *to, const T *from, T a, int n)",
        "const View<T> out(to); const View<const T> in(from);",
        "parallelFor(n, [=] __device__(int m) {",
        *block(scope),
        node(f"out(m) = sin(out(m) + {bounded(scope)});"),
        "});",
        "}",
    )

    def call(s: Scope) -> Node:
        to, source = host.two_buffers()
        return node(f"{name}<T>({to}, {source}, {bounded(s, 0)}, n);")

    library.add_rule(call, 3)


def add(host: Host) -> None:
    if host.dice.has("error-checks") and host.dice.chance(0.7):
        add_checked_launch(host)
    if host.dice.has("views"):
        add_parallel_loop(host)
