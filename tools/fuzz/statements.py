"""Random statements of plain C++, which every kind of function uses."""

from dataclasses import replace

from expressions import (
    bounded,
    coefficient,
    condition,
    element,
    index,
    integer,
    place,
    real,
)
from scope import LENGTH, Jump, Rule, Scope
from tree import Node, node

MAX_DEPTH = 3
LONG_TRIPS = 200


def block(scope: Scope, count: int = 0) -> list[Node]:
    dice = scope.dice
    rules = [r for r in scope.rules if not r.form or dice.uses(r.form)]
    count = count or dice.randint(1, 4 - min(scope.depth, 2) // 2)
    statements: list[Node] = []
    while len(statements) < count:
        [rule] = dice.choices(rules, [rule.weight for rule in rules])
        if statement := rule.make(scope):
            statements.append(statement)
    return statements


def inside(scope: Scope, *places: str) -> list[Node]:
    """A few statements, or none, that may also use these places."""
    if scope.depth >= MAX_DEPTH or scope.dice.chance(0.4):
        return []
    inner = replace(scope.nested(scope.uniform), places=scope.places + places * 2)
    return block(inner, scope.dice.randint(1, 2))


def use(scope: Scope, value: str) -> Node:
    """Gives a bounded value an effect on the result."""
    if scope.sums and scope.dice.chance(0.6):
        return node(f"{element(scope, scope.sums)} += {value};")
    return node(f"{place(scope)} = {value};")


def initializer(scope: Scope) -> str:
    return "{" + ", ".join(bounded(scope, 0) for _ in range(LENGTH)) + "}"


def assign(scope: Scope) -> Node:
    return node(f"{place(scope)} = {bounded(scope)};")


def update(scope: Scope) -> Node:
    target = place(scope)
    name = scope.dice.name("r")
    sign = scope.dice.pick("+", "-")
    match scope.dice.randrange(4):
        case 0:
            return node(f"{target} *= {bounded(scope, bound=1)};")
        case 1:
            return node(f"{target} /= 1.0 + fabs({real(scope, 1)});")
        case 2 if target.isidentifier():
            return node(f"{target} {sign}= {bounded(scope)};", f"{target} *= 0.5;")
        case _:
            # An index may depend on what the first statement changes.
            return node(
                f"{{ T &{name} = {target};",
                f"{name} {sign}= {bounded(scope)};",
                f"{name} *= 0.5; }}",
            )


def accumulate(scope: Scope) -> Node | None:
    if not scope.sums:
        return None
    sign = scope.dice.pick("+", "+", "-")
    return node(f"{element(scope, scope.sums)} {sign}= {bounded(scope)};")


def swap(scope: Scope) -> Node:
    a, b, held = place(scope), place(scope), scope.dice.name("t")
    return node(f"{{ T {held} = {a}; {a} = {b}; {b} = {held}; }}")


def count(scope: Scope) -> Node | None:
    if not scope.counters:
        return None
    name = scope.dice.choice(scope.counters)
    return node(f"{name} = ({name} + {integer(scope)} + 1) % 61;")


def local(scope: Scope) -> Node | None:
    """A variable or a reference that lasts for one block."""
    if scope.depth >= MAX_DEPTH:
        return None
    dice, name = scope.dice, scope.dice.variable("w")
    if dice.uses("references") and dice.chance(0.5):
        chosen = f"{condition(scope)} ? {place(scope)} : {place(scope)}"
        declaration = f"T &{name} = {dice.pick(place(scope), chosen)};"
    else:
        declaration = f"T {name} = {bounded(scope)};"
    inner = replace(scope.nested(scope.uniform), places=(*scope.places, name, name))
    return node("{", node(declaration, declares=name), *block(inner), "}")


def address(scope: Scope) -> str:
    def one() -> str:
        return f"&{element(scope, scope.targets)}"

    return scope.dice.pick(one(), f"{condition(scope)} ? {one()} : {one()}")


def point(scope: Scope) -> Node | None:
    dice = scope.dice
    if scope.array_pointers and dice.chance(0.5):
        a, b = dice.choice(scope.arrays), dice.choice(scope.arrays)
        value = dice.pick(a, f"{condition(scope)} ? {a} : {b}")
        return node(f"{dice.choice(scope.array_pointers)} = {value};")
    if not scope.pointers:
        return None
    value = dice.pick(address(scope), address(scope), dice.choice(scope.pointers))
    return node(f"{dice.choice(scope.pointers)} = {value};")


def copy_struct(scope: Scope) -> Node | None:
    if not scope.structs:
        return None
    a, b = element(scope, scope.structs), element(scope, scope.structs)
    return node(f"{a} = {b};")


def call(scope: Scope) -> Node | None:
    callees = [callee for callee in scope.procedures if scope.affords(callee.trips)]
    return node(scope.dice.choice(callees).call(scope)) if callees else None


def control(scope: Scope) -> tuple[Scope, Scope]:
    """The scopes of a compound statement's header and of its body."""
    uniform = scope.uniform and scope.dice.chance(0.6)
    return scope.agreed() if uniform else scope, scope.nested(uniform)


def branch(scope: Scope) -> Node | None:
    if scope.depth >= MAX_DEPTH:
        return None
    header, inner = control(scope)
    otherwise = [node("} else {", *block(inner))] if scope.dice.chance(0.5) else []
    return node(f"if ({condition(header)}) {{", *block(inner), *otherwise, "}")


def switch(scope: Scope) -> Node | None:
    if scope.depth >= MAX_DEPTH:
        return None
    dice = scope.dice
    header, inner = control(scope)
    outer = [jump for jump in scope.jumps if jump.keyword == "continue"]
    inner = replace(inner, jumps=(*outer, Jump("break", inner.uniform)))
    cases = [
        node(
            f"{label}: {{",
            *block(inner, dice.randint(1, 2)),
            *([node("break;")] if dice.chance(0.7) else []),
            "}",
        )
        for label in dice.sample(["case 0", "case 1", "case 2", "default"], 3)
    ]
    return node(f"switch ({integer(header)} % 4) {{", *cases, "}")


def loop_body(inner: Scope, counter: str, trips: int) -> list[Node]:
    agreed = (counter,) if inner.uniform else ()
    return block(
        replace(
            inner,
            trips=inner.trips * trips,
            integers=(*inner.integers, counter, counter),
            uniform_integers=inner.uniform_integers + agreed,
            jumps=(Jump("break", inner.uniform), Jump("continue", inner.uniform)),
        ),
        inner.dice.randint(2, 4),
    )


def loop(scope: Scope) -> Node | None:
    dice = scope.dice
    long = dice.uses("long-loops") and scope.affords(LONG_TRIPS) and dice.chance(0.5)
    trips = LONG_TRIPS if long else 5
    if scope.depth >= MAX_DEPTH or not scope.affords(trips):
        return None
    header, inner = control(scope)
    j, end = dice.variable("j"), dice.name("end")
    # A bound that is read on each trip may change, but never passes `trips`.
    if long:
        bound = f"{dice.randint(129, 190)} + {integer(header)} % 10"
    else:
        bound = dice.pick(str(dice.randint(1, 5)), f"{integer(header)} % 6")
    body = loop_body(inner, j, trips)
    also = f" && {condition(header)}" if dice.chance(0.15) else ""
    forms = [
        [f"for (int {j} = 0; {j} < {bound}{also}; ++{j}) {{"],
        [f"for (int {j} = 0, {end} = {bound}; {j} < {end}; {j}++) {{"],
        [f"for (int {j} = {bound}; {j} > 0; --{j}) {{"],
        [f"for (int {j} = 1; {j} <= {bound}; {j} += {dice.randint(1, 2)}) {{"],
    ]
    if dice.uses("while") and dice.chance(0.5):
        start = f"int {j} = 0;"
        if dice.chance(0.4):
            tail = f"}} while (++{j} < {bound}{also});"
            return node(start, "do {", *body, tail)
        forms = [
            [start, f"while ({j}++ < {bound}{also}) {{"],
            [start, "while (true) {", f"if (++{j} > {bound}) break;"],
        ]
    return node(*dice.choice(forms), *body, "}")


def jump(scope: Scope) -> Node | None:
    jumps = [jump for jump in scope.jumps if scope.uniform or not jump.uniform]
    if not jumps:
        return None
    chosen = scope.dice.choice(jumps)
    test = rare(scope.agreed() if chosen.uniform else scope)
    return node(f"if ({test}) {chosen.keyword};")


def rare(scope: Scope) -> str:
    """A condition that tends to let a long loop get somewhere."""
    if scope.dice.chance(0.5):
        return condition(scope)
    modulus = scope.dice.pick(5, 7, 150)
    return f"{integer(scope)} % {modulus} == {modulus - 2}"


def leave(scope: Scope) -> Node | None:
    if not scope.leave:
        return None
    return node(f"if ({rare(scope)}) {{ {scope.leave(scope)} }}")


def declare_variables(scope: Scope, struct: str) -> tuple[Scope, list[Node]]:
    """Gives a function its variables. `struct` names a struct type, if there is one."""
    dice = scope.dice
    declarations = []

    def declare(prefix: str, pattern: str) -> str:
        name = dice.variable(prefix)
        declarations.append(node(pattern.replace("$", name), declares=name))
        return name

    for _ in range(dice.randint(2, 3)):
        name = declare("v", f"T $ = {bounded(scope, 1)};")
        scope = replace(scope, places=(*scope.places, name, name))
    scope = replace(scope, counters=(declare("k", f"int $ = {integer(scope)} % 61;"),))
    for _ in range(dice.randint(1, 2) * dice.uses("arrays")):
        name = declare("a", f"T $[{LENGTH}] = {initializer(scope)};")
        scope = with_array(scope, name)
    for _ in range(2 * bool(struct)):
        if dice.uses("arrays") and dice.chance(0.3):
            name = declare(
                "o", f"{struct} $[2] = {{{fields(scope)}, {fields(scope)}}};"
            )
            name += "[@2@]"
        else:
            name = declare("o", f"{struct} $ = {fields(scope)};")
        scope = with_struct(scope, name)
    if dice.uses("pointers"):
        scope = replace(scope, targets=scope.places)
        for _ in range(2):
            name = declare("q", f"T *$ = {address(scope)};")
            scope = replace(
                scope,
                places=(*scope.places, f"(*{name})"),
                pointers=(*scope.pointers, name),
            )
        if scope.arrays:
            name = declare("q", f"T *$ = {dice.choice(scope.arrays)};")
            scope = replace(with_array(scope, name), array_pointers=(name,))
    return scope, declarations


def fields(scope: Scope) -> str:
    """An initialiser of the program's struct."""
    u, first, second = (bounded(scope, 0) for _ in range(3))
    return f"{{{u}, {index(scope, 7)}, {{{first}, {second}}}}}"


def with_array(scope: Scope, name: str) -> Scope:
    return replace(
        scope,
        places=(*scope.places, f"{name}[@{LENGTH}@]"),
        arrays=(*scope.arrays, name),
    )


def with_struct(scope: Scope, name: str) -> Scope:
    return replace(
        scope,
        places=(*scope.places, f"{name}.u", f"{name}.w[@2@]"),
        structs=(*scope.structs, name),
    )


def observe(scope: Scope, total: str) -> Node:
    """Adds every variable to `total`, so that no wrong adjoint goes unseen."""
    terms = [
        node(f"{total} += {coefficient(scope)} * {element(scope, (name,))};")
        for name in dict.fromkeys(scope.places)
    ]
    return node(*terms)


RULES = (
    Rule(assign, 5),
    Rule(update, 2.5, "updates"),
    Rule(accumulate, 2.5),
    Rule(swap, 1, "swaps"),
    Rule(count, 1),
    Rule(local, 0.7),
    Rule(point, 1.5),
    Rule(copy_struct, 0.7),
    Rule(call, 3),
    Rule(branch, 1.8),
    Rule(switch, 0.8, "switch"),
    Rule(loop, 3),
    Rule(jump, 2.5, "jumps"),
    Rule(leave, 0.7, "returns"),
)
