"""Random kernels.

They are free of races because `x` is only read, `s` is only added to atomically,
each element of `y` has one owner, and a thread touches another's shared memory
only between two barriers.
"""

import math
from dataclasses import dataclass, replace

from alignment import move_vectors
from callees import Library
from expressions import bounded, element, index, integer, place
from nests import staged_nest
from scope import Dice, Rule, Scope
from singular import zero
from statements import MAX_DEPTH, block, declare_variables, loop_body, observe, use
from tree import Node, Part, node
from tuned import tuned_part

PARAMETERS = "T *y, const T *x, T *s, T p, const int *idx, int n"
MAX_THREADS = 200
# Buffers are long enough for every index below to need no test.
BUFFER_LENGTH = 2 * MAX_THREADS + 16

Dim3 = tuple[int, int, int]


@dataclass(frozen=True)
class Shape:
    grid: Dim3
    block: Dim3

    @property
    def block_threads(self) -> int:
        return math.prod(self.block)

    @property
    def threads(self) -> int:
        return math.prod(self.grid) * self.block_threads

    def __str__(self) -> str:
        return f"dim3{self.grid}, dim3{self.block}"


def random_shape(dice: Dice) -> Shape:
    while True:
        if dice.chance(0.65):
            width = dice.pick(1, 7, 16, 32, 32, 33, 48, 64, 64, 96)
            shape = Shape((dice.randint(1, 4), 1, 1), (width, 1, 1))
        else:
            shape = Shape(
                (dice.randint(1, 3), dice.randint(1, 2), dice.pick(1, 1, 2)),
                (dice.pick(1, 3, 8, 16), dice.pick(1, 2, 4, 5), dice.pick(1, 1, 2)),
            )
        if shape.threads <= MAX_THREADS:
            return shape


class Kernel:
    def __init__(self, library: Library, name: str, size: int, max_trips: int) -> None:
        dice = self.dice = library.dice
        self.name = name
        self.shape = random_shape(dice)
        self.guarded = dice.chance(0.6)
        if dice.has("ties") and dice.chance(0.5):
            self.shape = Shape((dice.randint(1, 3), 1, 1), (dice.pick(32, 64), 1, 1))
            self.guarded = False
        self.guarded &= not dice.has("nests")
        self.whole_warps = not self.guarded and self.shape.block_threads % 32 == 0
        self.owned = dice.pick(
            ("y[$]",), ("y[$]",), ("y[$ + 3]",), ("y[2 * $]", "y[2 * $ + 1]")
        )
        self.tile = dice.name("tile")
        # The elements of dynamic shared memory that a launch must give.
        self.dynamic = self.shape.block_threads * dice.uses("dynamic-shared")
        # Names are unique in a program, so that unused ones can be found.
        self.t, self.i, self.mask, self.col, self.row = map(
            dice.name, ("t", "i", "mask", "col", "row")
        )

        scope = self.scope(library.scope(max_trips))
        scope = replace(scope, inputs=scope.inputs + library.device_inputs)
        prologue = self.prologue()
        scope, declarations = declare_variables(scope, library.struct)
        total = dice.name("total")
        scope = replace(scope, sums=(total,))
        result = self.owned[0].replace("$", self.i)
        self.definition = node(
            f"template <class T> __global__ void {name}({PARAMETERS}) {{",
            *prologue,
            *declarations,
            f"T {total} = 0.0;",
            *self.tied_maximum(scope),
            *self.vector_load(scope),
            *self.nest(scope),
            *library.main_block(scope, size),
            observe(scope, total),
            f"{result} = sin({total});",
            "}",
            declares=name,
        )

    def reads(self, i: str) -> tuple[str, ...]:
        """Own, neighbouring, strided, shared and gathered elements of `x`."""
        indices = [
            i,
            f"{i} + 1",
            f"{i} + @3@",
            f"{i} > 0 ? {i} - 1 : 0",
            f"({i} + 1) % n",
            f"2 * {i}",
            f"2 * {i} + 1",
            f"{i} / 2",
            f"idx[{i}]",
            "@n@",
            "threadIdx.x",
            "blockIdx.x",
            "1",
            self.col,
            f"{self.row} * {self.dice.randint(1, 4)} + {self.col}",
        ]
        # With few forms, the compiler can often prove who owns an adjoint.
        chosen = self.dice.sample(indices, self.dice.randint(0, 3))
        return tuple(f"x[{at}]" for at in chosen or [i])

    def scope(self, scope: Scope) -> Scope:
        dice = self.dice
        places = tuple(own.replace("$", self.i) for own in self.owned)
        places = places if dice.uses("in-place") else ()
        return replace(
            scope,
            rules=(
                *scope.rules,
                Rule(self.atomic, 2, "atomics"),
                Rule(self.grid_stride, 1.5, "grid-stride"),
                Rule(self.exchange, 4, "shared"),
                Rule(self.reduce, 1, "shared"),
                Rule(self.scatter, 0.7, "shared"),
                Rule(self.shuffle, 4, "shuffles"),
            ),
            places=places,
            inputs=(*self.reads(self.i) * 2, "p"),
            integers=(self.i, self.t, "n", f"idx[{self.i}]"),
            # A shuffle's mask is fixed, so its lanes must stay.
            leave=None if dice.uses("shuffles") else self.finish,
            uniform=True,
            uniform_inputs=("p", "x[2]", "x[blockIdx.x]"),
            uniform_integers=("n", "int(blockIdx.x)", "idx[blockIdx.y]"),
        )

    def finish(self, scope: Scope) -> str:
        return f"{self.owned[0].replace('$', self.i)} = {bounded(scope)}; return;"

    def prologue(self) -> list[Part]:
        dice, shape, t, i = self.dice, self.shape, self.t, self.i
        thread = "threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)"
        if shape.grid[1:] == shape.block[1:] == (1, 1):
            thread, flat = "threadIdx.x", "blockIdx.x * blockDim.x + threadIdx.x"
        elif shape.grid[2] == shape.block[2] == 1:
            flat = f"{self.row} * (gridDim.x * blockDim.x) + {self.col}"
        else:
            number = "blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z)"
            flat = f"({number}) * {shape.block_threads} + {t}"
        integers = {
            t: thread,
            self.col: "blockIdx.x * blockDim.x + threadIdx.x",
            self.row: "blockIdx.y * blockDim.y + threadIdx.y",
            i: flat,
        }
        parts: list[Part] = [
            node(f"int {name} = {value};", declares=name)
            for name, value in integers.items()
        ]

        storage = [f"__shared__ T {self.tile}[{shape.block_threads}];"]
        if self.dynamic:
            kind, raw = dice.pick(("double", "words"), ("unsigned char", "bytes"))
            storage = [
                f"extern __shared__ __align__(16) {kind} {raw}[];",
                f"T *{self.tile} = reinterpret_cast<T *>({raw});",
            ]
        # A thread that returns early leaves this value for the others.
        fill = f"{self.tile}[{t}] = x[{i}];"
        parts.append(node(*storage, fill, "__syncthreads();", declares=self.tile))

        lanes = "0xffffffffu"
        if rest := shape.block_threads % 32:
            lanes = f"{t} < {shape.block_threads - rest} ? {lanes} : {2**rest - 1}u"
        if self.guarded:
            lanes = f"__ballot_sync({lanes}, {i} < n)"
        parts.append(node(f"unsigned {self.mask} = {lanes};", declares=self.mask))
        if self.guarded:
            parts.append(f"if ({i} >= n) return;")
        return parts

    def tied_maximum(self, scope: Scope) -> list[Node]:
        """A softmax over some lanes, many of which have the greatest logit."""
        dice = self.dice
        if not dice.has("ties") or not self.whole_warps:
            return []
        width = dice.pick(32, 32, 8)
        steps = dice.pick(
            f"for (int d = {width // 2}; d > 0; d /= 2)",
            f"for (int d = 1; d < {width}; d *= 2)",
        )
        shuffled = "__shfl_xor_sync(0xffffffffu, $, d, 32)"
        softmax = node(
            "{",
            f"T logit = {zero(scope)} - T({index(scope, 3)} / 2), top = logit;",
            f"{steps} top = larger(top, {shuffled.replace('$', 'top')});",
            "T weight = exp(logit - top), sum = weight;",
            f"{steps} sum += {shuffled.replace('$', 'sum')};",
            use(scope, f"(weight / sum * {bounded(scope, 0)})"),
            "}",
        )
        return [softmax]

    def vector_load(self, scope: Scope) -> list[Node]:
        if not self.dice.has("alignment"):
            return []
        start = self.dice.pick(f"2 * {self.i}", f"4 * ({self.i} / 2)")
        return [move_vectors(scope, "Wide<T>", f"(x + {start})")]

    def nest(self, scope: Scope) -> list[Node]:
        if not self.dice.has("nests"):
            return []
        parts = (staged_nest, tuned_part)
        return [part(scope, self.t, self.shape.block_threads) for part in parts]

    def atomic(self, scope: Scope) -> Node:
        at = self.dice.pick("0", self.i, f"idx[{self.i}]", index(scope, "n"))
        target = self.dice.pick(f"&s[{at}]", f"s + {at}")
        return node(f"atomicAdd({target}, {bounded(scope)});")

    def grid_stride(self, scope: Scope) -> Node | None:
        trips = MAX_THREADS // self.shape.threads + 1
        if scope.depth >= MAX_DEPTH or not scope.affords(trips):
            return None
        e = self.dice.name("e")
        stride = str(self.shape.threads)
        if self.shape.threads == self.shape.grid[0] * self.shape.block[0]:
            stride = "gridDim.x * blockDim.x"
        owned = tuple(own.replace("$", e) for own in self.owned)
        inner = replace(
            scope.nested(),
            places=scope.places + owned * 2,
            inputs=scope.inputs + self.reads(e) * 2,
        )
        header = f"for (int {e} = {self.i}; {e} < n; {e} += {stride}) {{"
        return node(header, *loop_body(inner, e, trips), "}")

    def exchange(self, scope: Scope) -> Node | None:
        if not scope.uniform:
            return None
        tile, t, size = self.tile, self.t, self.shape.block_threads
        others = (
            f"{tile}[({t} + 1) % {size}]",
            f"{tile}[{size - 1} - {t}]",
            f"{tile}[@{size}@]",
            f"{tile}[0]",
        )
        inner = replace(scope.nested(), inputs=others, jumps=())
        own = replace(scope, inputs=(*scope.inputs, f"{tile}[{t}]"))
        return node(
            f"{tile}[{t}] = {bounded(own)};",
            "__syncthreads();",
            node(f"{place(scope)} = {element(scope, others)};"),
            *block(inner, 1),
            "__syncthreads();",
        )

    def reduce(self, scope: Scope) -> Node | None:
        if not scope.uniform or not scope.affords(7):
            return None
        tile, t, size = self.tile, self.t, self.shape.block_threads
        d = self.dice.name("d")
        mine, other = f"{tile}[{t}]", f"{tile}[{t} + {d}]"
        joined = self.dice.pick(
            f"0.5 * ({mine} + {other})",
            f"fmax({mine}, {other})",
            f"sin({mine} * {other})",
        )
        return node(
            f"{mine} = {bounded(scope)};",
            "__syncthreads();",
            f"for (int {d} = {2 ** (size - 1).bit_length() // 2}; {d} > 0; {d} /= 2) {{",
            f"if ({t} < {d} && {t} + {d} < {size}) {mine} = {joined};",
            "__syncthreads();",
            "}",
            f"{place(scope)} = {tile}[0];",
            "__syncthreads();",
        )

    def scatter(self, scope: Scope) -> Node | None:
        """Atomics on shared memory. Any thread may have returned, so all clear it."""
        if not scope.uniform:
            return None
        bins, t = self.dice.name("bins"), self.t
        return node(
            f"__shared__ T {bins}[3];",
            f"for (int b = 0; b < 3; ++b) {bins}[b] = 0.0;",
            "__syncthreads();",
            f"atomicAdd(&{bins}[{t} % 3], {bounded(scope)});",
            "__syncthreads();",
            f"{place(scope)} = sin(0.1 * {bins}[{index(scope, 3)}]);",
            "__syncthreads();",
        )

    def shuffle(self, scope: Scope) -> Node | None:
        if not scope.uniform:
            return None
        dice = self.dice
        width = dice.pick(32, 32, 16, 4)
        d, lane = dice.randrange(1, width), f"({self.t} % 32)"
        anyone = f"{integer(scope)} % {width}"
        name, operand, source = dice.pick(
            (
                "_down",
                str(d),
                f"{lane} % {width} + {d} < {width} ? {lane} + {d} : {lane}",
            ),
            ("_up", str(d), f"{lane} % {width} >= {d} ? {lane} - {d} : {lane}"),
            ("_xor", str(d), f"{lane} ^ {d}"),
            ("", anyone, f"{lane} / {width} * {width} + {anyone}"),
        )
        got = dice.name("got")
        arguments = f"{self.mask}, {bounded(scope, 1)}, {operand}, {width}"
        # What comes from a lane that takes no part is undefined.
        test = "" if self.whole_warps else f"if ({self.mask} >> ({source}) & 1) "
        return node(
            f"T {got} = __shfl{name}_sync({arguments});",
            f"{test}{place(scope)} = {got};",
        )
