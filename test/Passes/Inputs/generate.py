"""Prints IR that is too long to write out. Usage: generate.py KIND COUNT"""

import sys
from collections.abc import Iterator


def nest(depth: int) -> Iterator[str]:
    yield "function @nest(%c: bool) {"
    yield from ["If %c {"] * depth
    yield from ["} {}"] * depth
    yield "}"


def held(count: int) -> Iterator[str]:
    """Loads of a table's entries, each of which is used far away."""
    yield "function @held(%table: float const*, %x: float) <Kind = Kernel, IsFast> {"
    for i in range(count):
        yield f"%at{i}: float const* = Offset %table, {i}"
        yield f"%entry{i}: float = Load %at{i}"
    yield from (f"%{i}: float = Neg %x" for i in range(500))
    yield "%far: float = Neg %x"
    yield from (f"%use{i}: float = Mul %far, %entry{i}" for i in range(count))
    yield "}"


if __name__ == "__main__":
    print(*{"nest": nest, "held": held}[sys.argv[1]](int(sys.argv[2])), sep="\n")
