"""What the strategies for recurrences, tiles, grids and wide kernels look for."""

from expressions import bounded
from scope import Scope
from statements import use
from tree import Node, node


def recurrence(scope: Scope, thread: str, _threads: int) -> Node:
    """A long loop with a small state. Some outrun the checkpoints' slots."""
    dice = scope.dice
    trips = dice.pick("n % 13", f"n % 5 + {thread} % 11", "150", f"1100 + {thread} % 3")
    leave = dice.pick("", "", "if (k > 5 && sin(k + 7.0 * b) > 0.99) break;")
    draw = dice.pick("", "seed = seed * 1664525u + 1013904223u;", "seed ^= seed << 7;")
    return node(
        "{",
        f"T a = {bounded(scope, 0)}, b = 0.5, c = 0.25, sum = 0.0;",
        f"unsigned seed = {thread} + 1;",
        f"for (int k = {dice.pick(0, 2)}; k < {trips}; k += {dice.pick(1, 1, 2)}) {{",
        draw,
        dice.pick("T in = x[k % 7];", f"T in = x[({thread} + k) % 400];"),
        "a = 0.5 * sin(a * in + c) + 0.001 * (seed % 64);",
        dice.pick("", "c = b, b = a;", "if (k % 3) b = 0.5 * b * cos(a);"),
        "sum += a * b;",
        leave,
        "}",
        use(scope, "sin(a + 0.01 * sum)"),
        "}",
    )


def register_tile(scope: Scope, thread: str, threads: int) -> Node:
    """Rows or columns of lanes read the same cells. All threads must run it."""
    dice = scope.dice
    own, side = dice.pick(1, 2, 3, 4, 8), dice.pick(2, 3, 4, 16)
    cells = 16 * own
    places = (f"{thread} / {side} % 16", f"{thread} % {side}", "threadIdx.y")
    stride = dice.pick(1, 1, 2)
    return node(
        "{",
        f"__shared__ T left[2][{cells}], right[2][{cells * stride}];",
        f"for (int e = {thread}; e < {2 * cells}; e += {threads}) {{",
        f"left[e / {cells}][e % {cells}] = x[e];",
        f"right[e / {cells}][e % {cells} * {stride}] = sin(x[e + 9]);",
        "}",
        "__syncthreads();",
        f"T sum = {bounded(scope, 0)};",
        f"for (int k = 0; k < {dice.pick('2', '1 + n % 2', f'{thread} % 3')}; ++k)",
        f"for (int d = 0; d < {own}; ++d)",
        dice.pick("", "", f"if ({thread} % 5)"),
        f"sum += left[k][{dice.choice(places)} * {own} + d] * (1.0 + {thread} % 7)",
        f"* right[k][({dice.choice(places)} * {own} + d) * {stride}];",
        use(scope, "sin(0.1 * sum)"),
        "}",
    )


def grid_walk(scope: Scope, thread: str, _threads: int) -> Node:
    """Positions pick cells, which neighbours often share, on both sides of 256."""
    dice = scope.dice
    words, start = dice.pick(1, 2, 3, 6), dice.pick("0", "230", "idx[0] % 2 * 250")
    slope = dice.pick(0.01, 0.13, 0.71)
    return node(
        "{",
        "T sum = 0.0;",
        f"for (int k = 0; k < {dice.pick('1', 'n % 7', f'{thread} % 5')}; ++k) {{",
        f"int cell = int(0.003 + {slope} * ({thread} % 23) + 0.4 * k);",
        f"for (int c = 0; c < {dice.pick(2, 4)}; ++c) {{",
        f"const T *at = x + {start} + {words} * (cell + c % 2) + 11 * (c / 2);",
        f"sum += (1.0 + c + {thread} % 3) * sin(at[0])",
        *(f"+ at[{word}] * at[{word - 1}]" for word in range(1, words)),
        ";",
        "}",
        "}",
        use(scope, "sin(0.1 * sum)"),
        "}",
    )


def wide_element(scope: Scope, thread: str, _threads: int) -> Node:
    """More products of sums of inputs than there are registers."""
    dice = scope.dice

    def side() -> str:
        first, second = dice.sample(range(16), 2)
        return f"(v{first} {dice.pick('+', '-', '+ 0.5 *')} v{second})"

    return node(
        "{",
        *(f"T v{k} = x[{thread} + {13 * k}];" for k in range(16)),
        "T sum = 0.0;",
        *(f"sum += {side()} * {side()};" for _ in range(110)),
        use(scope, "sin(0.01 * sum)"),
        "}",
    )


def tuned_part(scope: Scope, thread: str, threads: int) -> Node:
    forms = (recurrence, register_tile, grid_walk)
    return scope.dice.pick(*forms, *forms, wide_element)(scope, thread, threads)
