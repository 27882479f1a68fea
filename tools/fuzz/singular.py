"""Exact ties, zeros and infinities, in formulas whose result is finite.

Each result also depends on an ordinary value, so that no later comparison ties.
"""

from collections.abc import Callable

from callees import Library
from expressions import bounded, coefficient, condition, index, leaf
from scope import Scope
from statements import use
from tree import Node, node

# How people write the greater of `a` and `b`. Each must share a tie equally.
MAXIMA = (
    "return fmax(a, b);",
    "return -fmin(-a, -b);",
    "return a > b ? a : b;",
    "return a <= b ? b : a;",
    "if (b > a) a = b; return a;",
    "return std::max(a, b);",
)


def zero(scope: Scope) -> str:
    """Exactly zero, but with a slope."""
    return f"vanish({leaf(scope)})"


def often_zero(scope: Scope) -> str:
    a = leaf(scope)
    return scope.dice.pick(
        zero(scope),
        f"({condition(scope, 0)} ? {a} : {zero(scope)})",
        f"(T({index(scope, 2)}) * {a})",
        f"({a} - {scope.dice.pick(a, leaf(scope))})",
    )


def tie(scope: Scope) -> str:
    a = leaf(scope)
    twin = f"{a} + {zero(scope)}"
    return scope.dice.pick(
        f"larger({a}, {twin})",
        f"larger(larger({twin}, {a}), {a} - {zero(scope)})",
        f"larger({zero(scope)}, T(0.0))",
        f"fmin({twin}, {a})",
        f"softplus({often_zero(scope)})",
    )


def singularity(scope: Scope) -> str:
    """An infinite slope that the result does not feel."""
    u, v = often_zero(scope), often_zero(scope)
    length = f"sqrt(square({u}) + square({v}))"
    return scope.dice.pick(
        f"{leaf(scope)} / fmax({length}, T({coefficient(scope)}))",
        f"fmax(log(square({u})), T(-1.5))",
        f"exp(log(square({u})))",
        f"fmin(1.0 / square({u}), T(3.0))",
        f"T({index(scope, 1)}) * {length}",
    )


def overflow(scope: Scope) -> str:
    a, test = leaf(scope), condition(scope, 0)
    huge = f"exp({a} + ({test} ? 0.0 : 800.0))"
    mask = f"({test} ? 0.5 : -HUGE_VAL)"
    return scope.dice.pick(
        f"{leaf(scope)} / (1.0 + {huge})",
        f"tanh({huge})",
        f"fmin({huge}, T(2.5))",
        f"exp(-{huge})",
        f"exp({a} + {mask})",
        f"exp((1.0 + fabs({a})) * {mask})",
    )


def guard_afterwards(scope: Scope) -> Node:
    """A distance is taken first, and only then tested."""
    r = scope.dice.name("r")
    return node(
        f"{{ T {r} = sqrt(square({often_zero(scope)}));",
        f"if ({r} > 1e-6) {{",
        use(scope, f"({bounded(scope, 0, 1)} / ({r} + 0.5))"),
        "}",
        "}",
    )


def add(library: Library) -> None:
    dice, inline = library.dice, f"{library.qualifier}inline"
    if not dice.has("ties", "zeros", "overflow"):
        return
    library.declare(
        "frozen",
        f"CLAD_NONDIFFERENTIABLE {inline} double frozen(double a) {{ return a; }}",
        f"{inline} Dual frozen(Dual a) {{ return a.value; }}",
    )
    library.define("vanish", "T vanish(T a)", "return a - frozen(a);", "}")
    library.define("square", "T square(T a)", "return a * a;", "}")

    def add_formula(formula: Callable[[Scope], str]) -> None:
        library.add_function(
            lambda s: f"sin({formula(s)} + {coefficient(s)} * {leaf(s)})"
        )

    if dice.has("ties"):
        library.declare(
            "larger",
            f"{inline} double larger(double a, double b) {{ {dice.choice(MAXIMA)} }}",
            f"{inline} Dual larger(Dual a, Dual b) {{ return fmax(a, b); }}",
        )
        stable = "return larger(a, T(0.0)) + log(1.0 + exp(-fabs(a)));"
        library.define("softplus", "T softplus(T a)", stable, "}")
        add_formula(tie)
    if dice.has("zeros"):
        add_formula(singularity)
        library.add_rule(guard_afterwards, 0.5)
    if dice.has("overflow"):
        add_formula(overflow)
