"""Callees whose size or name may mislead the compiler."""

from dataclasses import replace

from callees import TRIPS, Library
from expressions import bounded, integer, place
from scope import Scope
from statements import MAX_DEPTH, block
from tree import Node, node

# What generated code might call its own variables.
GENERATED_NAMES = (
    *("_d_x", "_d_y", "_d_p", "_d_total", "_d_result", "d_x", "d_p", "_t0", "_t1"),
    *("_run", "_tape", "_trip", "_trips", "_going", "_saved", "_slot", "_sum"),
    *("_step", "_launch", "_call", "_plan", "clad", "f_grad"),
)
# The functions of vendor.h, and how many reals each takes.
VENDOR = {"add": 2, "mul": 2, "saturate": 1, "log": 2, "exp": 2, "fmax": 3}


def add_names(library: Library) -> None:
    dice = library.dice
    if not dice.has("names"):
        return

    def call(scope: Scope) -> str:
        name, count = dice.choice(list(VENDOR.items()))
        return f"{name}({', '.join(bounded(scope, 0) for _ in range(count))})"

    library.add_function(call)
    dice.odd_names = dice.sample(GENERATED_NAMES, len(GENERATED_NAMES))


def add_large_callees(library: Library) -> None:
    dice = library.dice
    if not dice.has("large-callees"):
        return
    name = dice.name("large")
    scope = library.callee_scope("a", "b")
    scope = replace(scope, depth=MAX_DEPTH - 1, leave=None)
    library.define(
        name,
        f"T {name}(T a, T &b, int m)",
        *block(scope, dice.randint(10, 16)),
        f"return {bounded(scope)};",
        "}",
    )

    def call(s: Scope) -> Node | None:
        arguments = f"{bounded(s, 0)}, {place(s)}, {integer(s)}"
        return node(f"{place(s)} = {name}({arguments});") if s.affords(TRIPS) else None

    library.add_rule(call, 0.3)
    add_counting(library)


def add_counting(library: Library) -> None:
    """A large function of integers, which has an overload that must stay untried."""
    dice, qualifier = library.dice, library.qualifier
    name = dice.name("weigh")
    rounds = [
        node(
            f"for (int j = 0; j < cells; ++j) m = (m * {dice.randint(3, 40)}"
            f" + (j {dice.pick('^', '|', '&', '*')} {dice.randint(1, 7)})) % 61;"
        )
        for _ in range(dice.randint(1, 4))
    ]
    header = f"template <class Count, class Source> {qualifier}Count {name}"
    library.declare(
        "Grid",
        "template <class Source> struct Deferred { typename Source::Result result; };",
        "template <class Source> struct Ready {};",
        "struct Grid : Ready<Grid> { int cells; };",
    )
    library.declare(
        name,
        f"{header}(const Deferred<Source> &, int) {{ return 0; }}",
        f"{header}(const Ready<Source> &ready, int m) {{",
        "const int cells = static_cast<const Source &>(ready).cells;",
        *rounds,
        "return m % 61;",
        "}",
    )

    def call(s: Scope) -> Node | None:
        if not s.counters:
            return None
        return node(
            f"{{ Grid grid; grid.cells = {dice.randint(1, 4)};",
            f"{dice.choice(s.counters)} = {name}<long>(grid, {integer(s)}); }}",
        )

    library.add_rule(call, 0.3)
