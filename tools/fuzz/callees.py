"""The functions and the struct that a program's main function uses."""

from collections.abc import Callable
from dataclasses import replace

from expressions import bounded, element, index, integer, place
from scope import LENGTH, Callee, Dice, Scope
from statements import RULES, block, declare_variables, fields, with_array, with_struct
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
        for feature, define in (
            ("value-calls", self.by_value),
            ("reference-calls", self.by_reference),
            ("pointer-calls", self.by_pointer),
            ("recursion", self.recursive),
        ):
            if dice.uses(feature) and dice.chance(0.7):
                define()
        if dice.uses("structs"):
            self.define_struct()

    def scope(self, max_trips: int) -> Scope:
        return Scope(
            self.dice,
            RULES,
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

    def body(self, scope: Scope) -> list[Part]:
        declarations: list[Node] = []
        if self.dice.chance(0.4):
            scope, declarations = declare_variables(scope, "")
        last = scope.leave(scope) if scope.leave else ""
        return [*declarations, *block(scope), last, "}"]

    def define(self, name: str, signature: str, *body: Part) -> None:
        header = f"template <class T> {self.qualifier}{signature} {{"
        self.definitions.append(node(header, *body, declares=name))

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
            values = ", ".join(bounded(s, 0) for _ in range(LENGTH))
            b, c = (self.dice.choice((*s.arrays, spare)) for _ in range(2))
            text = f"{place(s)} = {name}(&{place(s)}, {b}, {c}, {integer(s)});"
            if spare in (b, c):
                return f"{{ T {spare}[] = {{{values}}}; {text} }}"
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
