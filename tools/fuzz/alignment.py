"""Aligned local arrays, which are filled and emptied as vectors."""

from callees import Library
from expressions import bounded, element, index
from scope import LENGTH, Scope
from statements import initializer, inside, use
from tree import Node, node


def aligned_array(scope: Scope) -> tuple[str, str, int]:
    """A declaration that lacks its end, the array in it, and its alignment."""
    dice = scope.dice
    name, size = dice.name("run"), dice.pick(16, 16, 32, 64)
    return dice.pick(
        (f"alignas({size}) T {name}[{LENGTH}]", name, size),
        (f"T {name}[{LENGTH}] __attribute__((aligned({size})))", name, size),
        (f"Quad<T> {name}", f"{name}.w", 16),
    )


def move_vectors(scope: Scope, vector: str, source: str) -> Node:
    """Copies from `source`, which is aligned for a `vector` of two reals."""
    declaration, run, size = aligned_array(scope)
    # A run-time index keeps the array in memory.
    elements = f"{run}[@{LENGTH}@]"
    pair = scope.dice.name("pair")
    # A vector that is moved one real at a time would hide a lost alignment.
    offset = scope.dice.pick("", f" + offset({run}, {size})")
    return node(
        "{",
        f"{declaration};",
        *(
            f"(({vector} *){run})[{k}] = ((const {vector} *){source})[{k}];"
            for k in (0, 1)
        ),
        node(f"{element(scope, (elements,))} *= {bounded(scope, 1, 1)};"),
        *inside(scope, elements),
        f"{vector} {pair} = reinterpret_cast<{vector} *>({run})[{index(scope, 2)}];",
        use(scope, f"sin({pair}.x * {pair}.y{offset})"),
        "}",
    )


def between_locals(scope: Scope) -> Node:
    declaration, source, _ = aligned_array(scope)
    vector = scope.dice.pick("Pair<T>", "Wide<T>")
    return node(
        f"{{ {declaration} = {initializer(scope)};",
        move_vectors(scope, vector, source),
        "}",
    )


def add(library: Library) -> None:
    if not library.dice.has("alignment"):
        return
    library.declare("Pair", "template <class T> struct alignas(16) Pair { T x, y; };")
    library.declare(
        "Quad", f"template <class T> struct Quad {{ alignas(16) T w[{LENGTH}]; }};"
    )
    library.declare(
        "offset",
        f"CLAD_NONDIFFERENTIABLE {library.qualifier}inline int offset(const void *at, int size) {{",
        "return (size_t)at % size;",
        "}",
    )
    own = "Pair<T>" if library.on_host else "double2"
    wide = f"std::conditional_t<std::is_same_v<T, double>, {own}, Pair<T>>"
    library.declare("Wide", f"template <class T> using Wide = {wide};")
    library.add_rule(between_locals, 0.5)
