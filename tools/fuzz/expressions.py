"""Random expressions. A real one carries a bound on its magnitude."""

import math
import re
from dataclasses import dataclass

from scope import BOUND, Scope


@dataclass(frozen=True)
class Real:
    text: str
    bound: float

    def __str__(self) -> str:
        return self.text


def coefficient(scope: Scope) -> str:
    return f"{scope.dice.uniform(0.2, 1):.2f}"


def integer(scope: Scope, depth: int = 1) -> str:
    dice = scope.dice
    names = scope.counters + scope.integers
    if not names or dice.chance(0.15):
        return str(dice.randrange(8))
    if depth == 0 or dice.chance(0.5):
        return dice.choice(names)
    if dice.uses("data-indices") and dice.chance(0.3):
        plain = [name for name in scope.places + scope.inputs if "@" not in name]
        return f"int(fabs({dice.choice(plain)}) * 3.71)"
    a, b = integer(scope, 0), integer(scope, 0)
    return dice.pick(f"({a} + {b})", f"({a} * 3 + 1)", f"({a} / 2)", f"({a} ^ {b})")


def index(scope: Scope, length: int | str) -> str:
    if isinstance(length, int) and scope.dice.chance(0.3):
        return str(scope.dice.randrange(length))
    return f"{integer(scope)} % {length}"


def element(scope: Scope, patterns: tuple[str, ...]) -> str:
    """Picks one of a scope's reals, and fills in its indices."""

    def fill(match: re.Match[str]) -> str:
        return index(scope, int(match[1]) if match[1].isdigit() else match[1])

    return re.sub(r"@(\w+)@", fill, scope.dice.choice(patterns))


def place(scope: Scope) -> str:
    return element(scope, scope.places)


def condition(scope: Scope, depth: int = 1) -> str:
    dice = scope.dice
    if depth and dice.chance(0.2):
        a, b = condition(scope, 0), condition(scope, 0)
        return dice.pick(f"({a} && {b})", f"({a} || {b})", f"(!({a}) || {b})")
    if dice.chance(0.5):
        return f"{integer(scope)} % {dice.randint(2, 4)} {dice.pick('==', '!=')} 1"
    other = leaf(scope) if dice.chance(0.5) else f"{dice.uniform(-0.5, 0.5):.3f}"
    return f"{leaf(scope)} {dice.pick('<', '>')} {other}"


def leaf(scope: Scope) -> Real:
    reads_input = scope.inputs and (not scope.places or scope.dice.chance(0.35))
    return Real(element(scope, scope.inputs if reads_input else scope.places), BOUND)


def unary(scope: Scope, a: Real) -> Real:
    return scope.dice.pick(
        Real(f"sin({a})", 1),
        Real(f"cos({a})", 1),
        Real(f"tanh({a})", 1),
        Real(f"exp(sin({a}))", math.e),
        Real(f"log(2.0 + cos({a}))", 1.1),
        Real(f"sqrt(1.0 + fabs({a}))", math.sqrt(1 + a.bound)),
        Real(f"(-{a})", a.bound),
        Real(f"({coefficient(scope)} * {a})", a.bound),
        Real(f"({a} - {coefficient(scope)})", a.bound + 1),
    )


def binary(scope: Scope, a: Real, b: Real) -> Real:
    larger = max(a.bound, b.bound)
    return scope.dice.pick(
        Real(f"({a} + {b})", a.bound + b.bound),
        Real(f"({a} + {b})", a.bound + b.bound),
        Real(f"({a} - {b})", a.bound + b.bound),
        Real(f"({a} * {b})", a.bound * b.bound),
        Real(f"({a} * {b})", a.bound * b.bound),
        Real(f"({a} / (2.0 + sin({b})))", a.bound),
        Real(f"{scope.dice.pick('fmax', 'fmin')}({a}, {b})", larger),
        Real(f"({condition(scope, 0)} ? {a} : {b})", larger),
    )


def real(scope: Scope, depth: int = 2) -> Real:
    dice = scope.dice
    if depth == 0 or dice.chance(0.15):
        return Real(f"T({coefficient(scope)})", 1) if dice.chance(0.04) else leaf(scope)
    functions = [callee for callee in scope.functions if scope.affords(callee.trips)]
    if functions and dice.chance(0.15):
        return Real(dice.choice(functions).call(scope), BOUND)
    if dice.chance(0.35):
        return unary(scope, real(scope, depth - 1))
    return binary(scope, real(scope, depth - 1), real(scope, depth - 1))


def bounded(scope: Scope, depth: int = 2, bound: float = BOUND) -> str:
    """An expression whose magnitude is at most `bound`, which is at least 1."""
    value = real(scope, depth)
    if value.bound <= bound:
        return value.text
    if value.bound > 3 * bound or scope.dice.chance(0.5):
        return f"sin({value})"
    return f"({math.floor(100 * bound / value.bound) / 100} * {value})"
