"""Expression templates: a callee sees only the empty base of a tree of operands."""

from dataclasses import replace

from callees import TRIPS, Library
from expressions import bounded, element
from scope import LENGTH, Scope
from statements import initializer, use
from tree import Node, node

# Each keeps its operands' bound.
OPERATIONS = {
    "*": ("Product", "0.5 * left.at(j) * right.at(j)"),
    "+": ("Mean", "0.5 * (left.at(j) + right.at(j))"),
    "-": ("Twist", f"sin(left.at(j) - right.at({LENGTH - 1} - j))"),
}


def define_types(library: Library) -> None:
    dice, q = library.dice, library.qualifier
    library.declare(
        "Expression",
        "template <class T, class Kind> struct Expression {",
        dice.pick(
            f"{q}const Kind &self() const {{ return static_cast<const Kind &>(*this); }}",
            f"{q}const Kind &self() const {{ return *static_cast<const Kind *>(this); }}",
        ),
        "};",
    )
    for name, members, constructor, value in (
        (
            "Vector",
            f"T w[{LENGTH}];",
            "(const T *from) : w{from[0], from[1], from[2], from[3]}",
            "w[j]",
        ),
        ("Map", "const T *w;", "(const T *from) : w(from)", "w[j]"),
        ("Constant", "T w;", "(T from) : w(from)", "w"),
    ):
        library.declare(
            name,
            f"template <class T> struct {name} : Expression<T, {name}<T>> {{",
            members,
            f"{q}explicit {name}{constructor} {{}}",
            f"{q}T at(int j) const {{ return {value}; }}",
            "};",
        )
    header = "template <class T, class Left, class Right>"
    for sign, (name, value) in OPERATIONS.items():
        held, whole = dice.pick("&", "&", ""), f"{name}<T, Left, Right>"
        operands = "const Expression<T, Left> &a, const Expression<T, Right> &b"
        library.definitions.append(
            node(
                f"{header} struct {name} : Expression<T, {whole}> {{",
                f"const Left {held}left; const Right {held}right;",
                f"{q}{name}(const Left &a, const Right &b) : left(a), right(b) {{}}",
                f"{q}T at(int j) const {{ return {value}; }}",
                "};",
                f"{header} {q}{whole} operator{sign}({operands}) {{",
                "return {a.self(), b.self()};",
                "}",
            )
        )


def define_consumers(library: Library) -> None:
    q, header = library.qualifier, "template <class T, class Kind>"
    operand = "const Expression<T, Kind> &e"
    scope = library.callee_scope("a", inputs=(f"e.self().at(@{LENGTH}@)",))
    # Each tree has a copy of this function, so it calls no others.
    scope = replace(scope, procedures=(), depth=2, leave=lambda _: "return a;")
    library.declare(
        "reduce",
        f"{header} {q}T reduce({operand}, int m) {{",
        "T a = 0.0;",
        f"for (int j = 0; j < {LENGTH}; ++j) a += e.self().at(j) / {LENGTH}.0;",
        *library.body(scope, node(f"a = sin(a + {bounded(scope)});")),
    )
    library.declare(
        "evaluate",
        f"{header} {q}void evaluate(T *to, {operand}) {{",
        f"for (int j = 0; j < {LENGTH}; ++j) to[j] = e.self().at(j);",
        "}",
    )


def statement(scope: Scope) -> Node | None:
    if not scope.affords(TRIPS):
        return None
    dice = scope.dice
    spare, vector = dice.name("a"), dice.name("vector")
    arrays = (*scope.arrays, spare)

    def tree(depth: int) -> str:
        if depth == 0:
            constant = f"Constant<T>({bounded(scope, 0)})"
            return dice.pick(vector, vector, f"Map<T>({dice.choice(arrays)})", constant)
        left, right = (tree(dice.randrange(depth)) for _ in range(2))
        return f"({left} {dice.choice(list(OPERATIONS))} {right})"

    target = dice.choice((*arrays, f"{vector}.w"))
    return node(
        "{",
        node(f"T {spare}[{LENGTH}] = {initializer(scope)};", declares=spare),
        node(f"Vector<T> {vector}({dice.choice(arrays)});", declares=vector),
        node(f"evaluate({target}, {tree(dice.randint(1, 2))});"),
        use(scope, f"reduce({tree(dice.randint(0, 2))}, {dice.randrange(8)})"),
        use(scope, element(scope, (f"{target}[@{LENGTH}@]",))),
        "}",
    )


def add(library: Library) -> None:
    if library.dice.has("expression-templates"):
        define_types(library)
        define_consumers(library)
        library.add_rule(statement, 0.7)
