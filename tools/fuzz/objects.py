"""Callees that reach reals through an object whose static type may hide them.

A holder's `Storage` says how it keeps its reals, and a `Handle` how a callee gets
at the holder. Any storage goes with any handle, for reading or for writing.
"""

from dataclasses import dataclass, replace

from callees import TRIPS, Library
from expressions import bounded, coefficient, element, integer
from scope import LENGTH, Callee, Scope
from statements import initializer, inside, use
from tree import Node, node

COPY = f"{{ for (int j = 0; j < {LENGTH}; ++j) w[j] = from[j]; }}"
POINT = f"{{ for (int j = 0; j < {LENGTH}; ++j) w[j] = from + (j ^ 1); }}"


@dataclass(frozen=True)
class Storage:
    """In the text, `$` stands for the holder, `Self` for its class, and `HD` for the
    functions' qualifier."""

    feature: str
    members: str
    # What follows `Self(T *from)`.
    constructor: str
    element: str = f"$.w[@{LENGTH}@]"
    # Whether the reals stay in the array that it is made from.
    borrows: bool = True
    # Whether they can be written through a const holder.
    ignores_const: bool = True
    host_only: bool = False


STORAGES = (
    Storage("", f"T w[{LENGTH}];", COPY, borrows=False, ignores_const=False),
    Storage("", "T *w;", ": w(from) {}"),
    Storage(
        "views",
        "T *data; int stride; HD T &operator()(int j) const { return data[j * stride]; }",
        f": data(from + {LENGTH - 1}), stride(-1) {{}}",
        f"$(@{LENGTH}@)",
    ),
    Storage(
        "views",
        "T *w; HD Self(const Self &other) : Base_(other), w(other.w) {}",
        ": w(from) {}",
    ),
    Storage(
        "views",
        "struct Span { T *first, *last; } span;",
        f": span{{from, from + {LENGTH}}} {{}}",
        f"$.span.last[-1 - @{LENGTH}@]",
    ),
    Storage("views", "T &u, &w;", ": u(from[0]), w(from[2]) {}", "(@2@ ? $.u : $.w)"),
    Storage("views", f"T *w[{LENGTH}];", POINT, f"(*$.w[@{LENGTH}@])"),
    Storage("const", f"mutable T w[{LENGTH}];", COPY, borrows=False),
    Storage("const", "T *const w;", ": w(from) {}"),
    Storage(
        "const", "const T *w;", ": w(from) {}", f"const_cast<T *>($.w)[@{LENGTH}@]"
    ),
    Storage(
        "const",
        f"const std::array<T *, {LENGTH}> w;",
        ": w{from + 1, from, from + 3, from + 2} {}",
        f"(*$.w[@{LENGTH}@])",
        host_only=True,
    ),
    Storage(
        "const",
        "std::vector<T *> w;",
        f": w({LENGTH}) {POINT}",
        f"(*$.w[@{LENGTH}@])",
        host_only=True,
    ),
)


@dataclass(frozen=True)
class Handle:
    """In the text, `Base` and `Other` stand for the holder's bases, and `CONST` for
    the parameter's qualifier."""

    feature: str
    parameter: str
    # The callee's way from the parameter `h` back to the holder.
    holder: str = "static_cast<CONST Self<T> &>(h)"
    argument: str = "$"
    bases: str = ""
    inherits: str = ""
    # The callee's template parameters after T, which are deduced.
    deduced: str = ""


EMPTY = "struct Base {};"
TAGGED = "struct Base { int kind = 1; };"
BY_VALUE = Handle("views", "CONST Self<T> h", "h")
HANDLES = (
    Handle("", "CONST Self<T> &h", "h"),
    Handle("", "CONST Self<T> *const h", "*h", "&$"),
    BY_VALUE,
    Handle("hierarchies", "CONST Base &h", bases=EMPTY, inherits="Base"),
    Handle(
        "hierarchies",
        "CONST Base *h",
        "*static_cast<CONST Self<T> *>(h->kind == 1 ? h : nullptr)",
        "&$",
        TAGGED,
        "Base",
    ),
    Handle(
        "hierarchies",
        "CONST Base &h",
        bases=f"struct Other {{ long id = 7; }}; {TAGGED}",
        inherits="Other, Base",
    ),
    Handle(
        "hierarchies",
        "CONST Base &h",
        bases=f"{EMPTY} struct Other : Base {{ int id = 7; }};",
        inherits="Other",
    ),
    Handle(
        "hierarchies",
        "CONST Base<Kind> &h",
        "h.self()",
        bases="template <class Kind> struct Base {"
        " HD Kind &self() { return static_cast<Kind &>(*this); }"
        " HD const Kind &self() const { return static_cast<const Kind &>(*this); } };",
        inherits="Base<Self<T>>",
        deduced=", class Kind",
    ),
    Handle("hierarchies", "CONST void *h", "*static_cast<CONST Self<T> *>(h)", "&$"),
    Handle(
        "hierarchies",
        "CONST char *h",
        "*reinterpret_cast<CONST Self<T> *>(h)",
        "reinterpret_cast<char *>(&$)",
    ),
)


class Holder:
    """A class, a function that reads its reals, and one that writes them."""

    def __init__(self, library: Library) -> None:
        self.library = library
        dice = self.dice = library.dice
        storages = [s for s in STORAGES if library.on_host or not s.host_only]
        self.storage = dice.choices(storages, [self.odds(s.feature) for s in storages])[
            0
        ]
        handles = [h for h in HANDLES if self.storage.borrows or h is not BY_VALUE]
        self.handle = dice.choices(handles, [self.odds(h.feature) for h in handles])[0]
        self.name, self.base, self.other = map(dice.name, ("Holder", "Base", "Other"))

        inherits = self.handle.inherits
        members = self.storage.members
        # A copy constructor must copy the bases too.
        copied = "".join(f"{base}(other), " for base in inherits.split(", ") if base)
        members = members.replace("Base_(other), ", copied)
        library.declare(
            self.name,
            self.spell(self.handle.bases),
            self.spell(
                f"template <class T> struct Self{' : ' * bool(inherits)}{inherits} {{"
            ),
            self.spell(members),
            self.spell(f"HD explicit Self(T *from) {self.storage.constructor}"),
            "};",
        )
        self.reader, self.writer = self.define(writes=False), self.define(writes=True)

    def odds(self, feature: str) -> int:
        return 3 * self.dice.has(feature) if feature else 1

    def spell(self, text: str, const: bool = False) -> str:
        for word, meaning in (
            ("Self", self.name),
            ("Base", self.base),
            ("Other", self.other),
            ("HD ", self.library.qualifier),
            ("CONST ", "const " * const),
        ):
            text = text.replace(word, meaning)
        return text

    def define(self, writes: bool) -> str:
        """Gives a call, in which `$` is the holder, `%` a real and `#` an integer."""
        dice, library, handle = self.dice, self.library, self.handle
        name = dice.name("write" if writes else "read")
        lies = writes and dice.has("const") and dice.chance(0.8)
        casts = lies and not self.storage.ignores_const
        const = lies or not writes
        holder = self.spell(handle.holder, const)
        if casts:
            holder = f"const_cast<{self.name}<T> &>({holder})"
        reals = self.storage.element.replace("$", "self")
        # With no real among its parameters, a call looks the most harmless.
        takes_real = dice.chance(0.5)
        if writes:
            scope = library.callee_scope("a", reals, reals)
            scope = replace(scope, leave=lambda _: "return;")
            last = f"{element(scope, (reals,))} = sin(a + {bounded(scope, 1)});"
        else:
            scope = library.callee_scope("a", inputs=(reals,))
            last = (
                f"a = sin(a + {element(scope, (reals,))} * {element(scope, (reals,))});"
            )
            scope = replace(scope, leave=lambda _: "return a;")
        parameters = (
            f"{self.spell(handle.parameter, const)}, {'T a, ' * takes_real}int m"
        )
        library.declare(
            name,
            f"template <class T{handle.deduced}>",
            f"{library.qualifier}{'void' if writes else 'T'} {name}({parameters}) {{",
            f"auto &self = {holder};",
            *[f"T a = {coefficient(scope)};"] * (not takes_real),
            *library.body(scope, node(last)),
        )
        return f"{name}<T>({handle.argument}, {'%, ' * takes_real}#)"

    def statement(self, scope: Scope) -> Node | None:
        """Makes a holder, and mixes calls on it with uses of its reals."""
        if not scope.affords(TRIPS):
            return None
        dice = self.dice
        name, spare = dice.name("h"), dice.name("a")
        array = dice.choice((*scope.arrays, spare))
        reals = self.storage.element.replace("$", name)
        if self.storage.borrows and dice.chance(0.6):
            reals = f"{array}[@{LENGTH}@]"

        def call(text: str, s: Scope) -> str:
            fills = {"$": name, "%": bounded(s, 0), "#": integer(s)}
            return "".join(fills.get(letter, letter) for letter in text)

        def product() -> Node:
            a, b = (element(scope, (reals,)) for _ in range(2))
            return use(scope, f"sin({a} * {b})")

        inner = replace(
            scope,
            functions=(*scope.functions, Callee(lambda s: call(self.reader, s), TRIPS)),
            procedures=(
                *scope.procedures,
                Callee(lambda s: f"{call(self.writer, s)};", TRIPS),
            ),
        )
        write = f"{call(self.writer, scope)};"
        if dice.has("views") and self.storage.borrows and dice.chance(0.4):
            # The holder is copied into a lambda, and that into a callee.
            step = dice.name("step")
            write = call(self.writer, replace(scope, counters=(), integers=(step,)))
            write = f"repeat(2, [&, {name}](int {step}) mutable {{ {write}; }});"
        steps = [product(), node(write), use(scope, call(self.reader, scope))]
        steps += inside(inner, reals)
        dice.shuffle(steps)
        return node(
            "{",
            node(f"T {spare}[{LENGTH}] = {initializer(scope)};", declares=spare),
            node(f"{self.name}<T> {name}({array});", declares=name),
            *steps,
            product(),
            "}",
        )


def add(library: Library) -> None:
    dice = library.dice
    if not dice.has("hierarchies", "views", "const"):
        return
    library.declare(
        "repeat",
        f"template <class Body> {library.qualifier}void repeat(int count, Body body) {{",
        "for (int j = 0; j < count; ++j) body(j);",
        "}",
    )
    library.add_rule(Holder(library).statement, 0.7)
