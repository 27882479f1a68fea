"""What a program defines before its main function, and the basic callees."""

from collections.abc import Callable
from dataclasses import replace

from checks import error_check
from expressions import bounded, element, index, integer, place
from scope import LENGTH, Callee, Dice, Rule, Scope
from statements import (
    MAX_DEPTH,
    RULES,
    block,
    declare_variables,
    fields,
    initializer,
    use,
    with_array,
    with_struct,
)
from tree import Node, Part, node

TRIPS = 5


class Library:
    """Definitions in order: each may call those before it."""

    def __init__(self, dice: Dice, qualifier: str) -> None:
        self.dice = dice
        self.qualifier = qualifier
        self.definitions: list[Node] = []
        self.functions: list[Callee] = []
        self.procedures: list[Callee] = []
        self.struct = ""
        # The statements that the program's features add.
        self.rules: list[Rule] = []
        # Reals that only a kernel may read.
        self.device_inputs: tuple[str, ...] = ()
        # What runs before and after the call that is differentiated.
        self.startup: list[str] = []
        self.shutdown: list[str] = []

    @property
    def on_host(self) -> bool:
        """Whether only the host runs what is defined from here on."""
        return not self.qualifier

    def define_basics(self) -> None:
        dice = self.dice
        for form, define in (
            ("value-calls", self.by_value),
            ("reference-calls", self.by_reference),
            ("pointer-calls", self.by_pointer),
            ("recursion", self.recursive),
        ):
            if dice.uses(form) and dice.chance(0.7):
                define()
        if dice.uses("structs"):
            self.define_struct()

    def scope(self, max_trips: int) -> Scope:
        return Scope(
            self.dice,
            (*RULES, *self.rules),
            max_trips,
            functions=tuple(self.functions),
            procedures=tuple(self.procedures),
        )

    def callee_scope(
        self, *places: str, inputs: tuple[str, ...] = (), trips: int = TRIPS
    ) -> Scope:
        return replace(
            self.scope(trips),
            depth=1,
            places=places,
            inputs=inputs,
            integers=("m",),
            leave=lambda scope: f"return {bounded(scope)};",
        )

    def main_block(self, scope: Scope, count: int) -> list[Node]:
        """Random statements, among which each feature has its turn."""
        statements = block(scope, count)
        for rule in self.rules:
            if statement := rule.make(scope):
                statements.insert(self.dice.randint(0, len(statements)), statement)
        return statements

    def body(self, scope: Scope, *ending: Part) -> list[Part]:
        dice = self.dice
        declarations: list[Node] = []
        if dice.chance(0.4):
            scope, declarations = declare_variables(scope, "")
        last = scope.leave(scope) if scope.leave else ""
        statements = block(scope)
        if dice.has("large-callees") and dice.chance(0.4):
            statements += block(replace(scope, depth=MAX_DEPTH), dice.randint(8, 14))
        if dice.has("error-checks") and dice.chance(0.7):
            check = error_check(dice, dice.pick("m < 0", "m > 1000000"), self.on_host)
            statements.insert(dice.randint(0, len(statements)), check)
        return [*declarations, *statements, *ending, last, "}"]

    def declare(self, name: str, *parts: Part) -> None:
        self.definitions.append(node(*parts, declares=name))

    def define(self, name: str, signature: str, *body: Part) -> None:
        self.declare(name, f"template <class T> {self.qualifier}{signature} {{", *body)

    def add_rule(self, make: Callable[[Scope], Node | None], weight: float = 1) -> None:
        self.rules.append(Rule(make, weight))

    def add_function(self, call: Callable[[Scope], str], trips: int = 1) -> None:
        """A bounded expression without side effects, which the program will use."""
        self.functions.append(Callee(call, trips))
        self.add_rule(lambda s: use(s, call(s)) if s.affords(trips) else None, 0.5)

    def add_procedure(self, call: Callable[[Scope], str], trips: int = TRIPS) -> None:
        self.procedures.append(Callee(call, trips))

    def by_value(self) -> None:
        name = self.dice.name("byValue")
        trips = self.dice.pick(TRIPS, TRIPS, 200)
        body = self.body(self.callee_scope("a", "b", trips=trips))
        self.define(name, f"T {name}(T a, T b, int m)", *body)
        self.functions.append(
            Callee(
                lambda s: f"{name}({bounded(s, 0)}, {bounded(s, 0)}, {integer(s)})",
                trips,
            )
        )

    def by_reference(self) -> None:
        name = self.dice.name("byReference")
        scope = self.callee_scope("a", "b", inputs=("c",))
        body = self.body(replace(scope, leave=lambda _: "return;"))
        self.define(name, f"void {name}(T &a, T &b, const T &c, int m)", *body)
        self.add_procedure(
            lambda s: f"{name}({place(s)}, {place(s)}, {bounded(s, 0)}, {integer(s)});"
        )

    def by_pointer(self) -> None:
        name = self.dice.name("byPointer")
        scope = self.callee_scope("(*a)", inputs=(f"c[@{LENGTH}@]", "(*c)"))
        body = self.body(with_array(scope, "b"))
        self.define(name, f"T {name}(T *a, T *b, const T *c, int m)", *body)

        def call(s: Scope) -> str:
            spare = self.dice.name("a")
            values = initializer(s)
            b, c = (self.dice.choice((*s.arrays, spare)) for _ in range(2))
            text = f"{place(s)} = {name}(&{place(s)}, {b}, {c}, {integer(s)});"
            if spare in (b, c):
                return f"{{ T {spare}[] = {values}; {text} }}"
            return text

        self.add_procedure(call)

    def recursive(self) -> None:
        name = self.dice.name("recursive")
        scope = self.callee_scope("a", "b", trips=1)
        calls = [
            node(f"{place(scope)} = {name}({bounded(scope)}, {place(scope)}, m - 1);")
            for _ in range(self.dice.randint(1, 2))
        ]
        self.define(
            name,
            f"T {name}(T a, T &b, int m)",
            "enterRecursion(T());",
            f"if (m == 0) return {bounded(scope)};",
            *block(scope, 1),
            *calls,
            *block(scope, 1),
            f"return {bounded(scope)};",
            "}",
        )
        self.add_procedure(
            lambda s: (
                f"{place(s)} = {name}({bounded(s, 1)}, {place(s)}, {index(s, 4)});"
            ),
            15,
        )

    def define_struct(self) -> None:
        name, get, step, mix = map(self.dice.name, ("Item", "get", "step", "mix"))
        members = ("u", "w[@2@]")
        getter = self.body(self.callee_scope("a", inputs=members))
        stepper = self.body(self.callee_scope("a", *members))
        self.definitions.append(
            node(
                f"template <class T> struct {name} {{",
                "T u; int tag; T w[2];",
                node(
                    f"{self.qualifier}T {get}(T a, int m) const {{",
                    *getter,
                    declares=get,
                ),
                node(
                    f"{self.qualifier}T {step}(T &a, int m) {{", *stepper, declares=step
                ),
                "};",
                declares=name,
            )
        )
        struct = self.struct = f"{name}<T>"
        scope = with_struct(self.callee_scope(inputs=("b.u", "b.w[@2@]")), "a")
        scope = replace(
            scope,
            integers=("m", "a.tag", "b.tag"),
            leave=lambda s: self.dice.pick(
                "return a;", "return b;", f"return {fields(s)};"
            ),
        )
        signature = f"{struct} {mix}({struct} a, const {struct} &b, int m)"
        self.define(mix, signature, *self.body(scope))

        def one(s: Scope) -> str:
            return element(s, s.structs) if s.structs else f"{struct}{fields(s)}"

        self.functions.append(
            Callee(lambda s: f"{one(s)}.{get}({bounded(s, 0)}, {integer(s)})", TRIPS)
        )
        self.add_procedure(
            lambda s: f"{place(s)} = {one(s)}.{step}({place(s)}, {integer(s)});"
        )
        self.add_procedure(
            lambda s: f"{one(s)} = {mix}({one(s)}, {one(s)}, {integer(s)});"
        )
