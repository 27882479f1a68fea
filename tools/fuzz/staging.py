"""Pinned staging buffers, and time loops that outgrow a small budget."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from callees import Library
from checks import error_check
from expressions import bounded, index, integer
from hosts import BYTES, Host, copy
from kernels import BUFFER_LENGTH
from scope import Scope
from statements import use
from tree import Node, node

# A replay may repeat a loop as often as it has steps.
MAX_STEPS = 24


def define_refill(
    library: Library, arrays: Sequence[str], length: int, local: bool = False
) -> Callable[[Scope], str]:
    """A call that draws new constants. Only `local` arrays have to be passed."""
    dice, name = library.dice, library.dice.name("refill")
    passed = arrays if local or dice.chance(0.5) else ()
    targets = [f"to{k}" for k in range(len(passed))] or arrays
    kind, cast = ("const T *", "const_cast<T *>") if dice.has("const") else ("T *", "")
    start, drawn = dice.pick(
        ("unsigned state = m + 1;", "rand_r(&state)"),
        ("std::minstd_rand engine(m + 1);", "engine()"),
        ("", "(m * 37 + j * 11 + 5)"),
    )
    stores = [f"{cast}({to})[j] = 0.2 + {drawn} % 101 / 101.0;" for to in targets]
    parameters = "".join(f"{kind}to{k}, " for k in range(len(passed)))
    library.define(
        name,
        f"void {name}({parameters}int m)",
        *([error_check(dice, "m < 0", True)] if dice.has("error-checks") else []),
        start,
        f"for (int j = 0; j < {length}; ++j) {{",
        *stores,
        "}",
        "}",
    )
    arguments = "".join(f"{array}, " for array in passed)
    return lambda scope: f"{name}<T>({arguments}{integer(scope)});"


class Staging:
    """One pinned buffer, which the host refills as soon as each copy has ended."""

    def __init__(self, host: Host) -> None:
        self.host = host
        dice = self.dice = host.dice
        host.allocate(
            "staging",
            dice.pick(
                f"cudaMallocHost($, {BYTES})",
                f"cudaHostAlloc($, {BYTES}, cudaHostAllocDefault)",
            ),
            "cudaFreeHost",
        )
        host.allocate("forcing", f"cudaMalloc($, {BYTES})", "cudaFree")
        self.refill = define_refill(host.library, ["staging"], BUFFER_LENGTH, True)
        # The compiler treats a buffer that never has a derivative apart.
        self.active = dice.chance(0.4)

    def transfer(self, to: str, source: str, kind: str) -> str:
        return self.dice.pick(
            copy(to, source, BYTES, kind),
            f"cudaMemcpyAsync({to}, {source}, {BYTES}, cudaMemcpy{kind}, 0);"
            " cudaStreamSynchronize(0);",
        )

    def upload(self, scope: Scope) -> Node:
        every = f"for (int j = 0; j < {BUFFER_LENGTH}; ++j)"
        steps = [
            self.dice.pick(
                self.refill(scope),
                f"{every} staging[j] = 0.2 + 0.1 * ((j + {integer(scope)}) % 7);",
            )
        ]
        if self.active:
            steps.append(f"staging[{index(scope, 8)}] = {bounded(scope)};")
        return node(
            *steps,
            self.transfer("forcing", "staging", "HostToDevice"),
            self.host.launch(scope, self.host.buffer(), "forcing"),
        )

    def download(self, scope: Scope) -> Node:
        return node(
            self.transfer("staging", self.host.buffer(), "DeviceToHost"),
            use(scope, f"sin(staging[{index(scope, 8)}] * staging[3])"),
        )


def add_time_loop(host: Host) -> None:
    dice, library = host.dice, host.library
    host.max_trips = MAX_STEPS
    host.budget = dice.pick(1, 3, 6, 12, 20) * BUFFER_LENGTH * 8
    library.declare(
        "advance",
        "template <class T> __global__ void advance(T *to, const T *u, const T *rate) {",
        "const int j = threadIdx.x;",
        "to[j] = 0.9 * u[j] + 0.2 * sin(u[(j + 1) % blockDim.x] * rate[j]);",
        "}",
    )

    def statement(scope: Scope) -> Node | None:
        steps = dice.randint(8, MAX_STEPS)
        if scope.trips > 1:
            return None
        t = dice.name("t")
        inner = replace(
            scope.nested(),
            trips=steps,
            counters=(),
            integers=(t,),
            jumps=(),
            leave=None,
        )
        # The program's other features run inside the loop too.
        body = library.main_block(inner, 1)
        advance = node("advance<T><<<1, 24>>>(b1, b0, b2);", "std::swap(b0, b1);")
        return node(f"for (int {t} = 0; {t} < {steps}; ++{t}) {{", *body, advance, "}")

    library.add_rule(statement, 0.3)


def add(host: Host) -> None:
    if host.dice.has("pinned"):
        staging = Staging(host)
        host.library.add_rule(staging.upload, 4)
        if staging.active:
            host.library.add_rule(staging.download, 2)
    if host.dice.has("budgets"):
        add_time_loop(host)
