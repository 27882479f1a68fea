"""Nests of loops over local arrays and staged tiles, as tuned kernels have them."""

from expressions import bounded
from scope import Dice, Scope
from statements import use
from tree import Node, node


def staging(dice: Dice, width: int) -> str:
    """Fills cell `e` of the tile. Some forms leave what an earlier trip put there."""
    cell = f"rows[e / {width}][e % {width}]"
    value = dice.pick("$", "sin($)").replace("$", f"x[(first * {width} + e) % 400]")
    return dice.pick(
        f"{cell} = {value};",
        f"{cell} = {value};",
        f"if (e + first < n) {cell} = {value}; else {cell} = 0.25;",
        f"if (first == 0 || e % 2) {cell} = {value};",
    )


def consumer(dice: Dice, width: int, thread: str) -> list[str]:
    """What a thread does with row `j`, and with the `score` that it gave that."""
    each = f"for (int d = 0; d < {width}; ++d)"
    higher = dice.pick(
        "fmax(top, score)", "fmax(score, top)", "score > top ? score : top"
    )
    fade = dice.pick("exp(top - higher)", "exp(top - higher)", "exp(score - higher)")
    gather = f"3 * ((state >> 8) % {dice.pick(2, 100)})"
    forms: list[list[str]] = [
        [f"{each} mix[d] += score * rows[j][d];"],
        [f"top = {dice.pick(higher, 'fmin(top, score)')};", "sum += score;"],
        [
            f"T higher = {higher}, fade = {fade}, weight = exp(score - higher);",
            f"{each} mix[d] = mix[d] * fade + weight * rows[j][d];",
            "sum = sum * fade + weight;",
            "top = higher;",
        ],
        ["sum += top * score;", "top *= 1.0 - 0.3 * sin(score);"],
        [f"if (sin(score * ({thread} + 1.0)) > 0.1) sum += score * score;"],
        [
            "state ^= state << 13, state ^= state >> 17, state ^= state << 5;",
            f"const T *at = x + {gather};",
            "sum += at[0] * sin(at[1] + at[2] * score);",
        ],
    ]
    return dice.choice([*forms, forms[2]])


def staged_nest(scope: Scope, thread: str, threads: int) -> Node:
    """All threads of the block must run it."""
    dice = scope.dice
    height, width = dice.pick(2, 5, 18), dice.pick(1, 3, 8, 9)
    each = f"for (int d = 0; d < {width}; ++d)"
    limit = dice.pick("", "", f" && j <= {thread} % 4")
    skip = dice.pick("", "", f"if (({thread} + j) % 3 == 0) continue;")
    # Equal scores make ties.
    score = dice.pick(
        f"{each} score += 0.1 * own[d] * rows[j][d];", "score = x[j % 3];"
    )
    return node(
        "{",
        f"__shared__ T rows[{height}][{width}];",
        f"T own[{width}], mix[{width}], top = {bounded(scope, 0)}, sum = 0.5;",
        f"unsigned state = {thread} + 1;",
        f"{each} own[d] = sin({bounded(scope, 1)} + double(d)), mix[d] = 0.0;",
        f"for (int first = 0; first <= n % 3 * {height}; first += {height}) {{",
        "__syncthreads();",
        f"for (int e = {thread}; e < {height * width}; e += {threads})",
        staging(dice, width),
        "__syncthreads();",
        f"for (int j = 0; j < {height}{limit}; ++j) {{",
        skip,
        "T score = 0.0;",
        score,
        *consumer(dice, width, thread),
        "}",
        "}",
        f"{each} sum += 0.1 * mix[d] * own[d];",
        use(scope, "sin(0.1 * sum + top)"),
        "}",
    )
