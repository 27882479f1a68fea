"""What the generator knows of a program, and of one place in it."""

import random
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from tree import Node

Item = TypeVar("Item")

# No variable's magnitude exceeds this, sums excepted.
BOUND = 2.0
# The elements behind each local array and array pointer.
LENGTH = 4


class Dice(random.Random):
    """One program's random choices and names."""

    def __init__(self, seed: str, features: Collection[str]) -> None:
        super().__init__(seed)
        self.features = features
        self.forms: dict[str, bool] = {}
        self.names = 0
        # What variables are called until these run out.
        self.odd_names: list[str] = []

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def pick(self, *items: Item) -> Item:
        return self.choice(items)

    def name(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def variable(self, prefix: str) -> str:
        return self.odd_names.pop() if self.odd_names else self.name(prefix)

    def uses(self, form: str) -> bool:
        """Each program has half the forms, so one fault does not mask the rest."""
        return self.forms.setdefault(form, self.chance(0.5))

    def has(self, *features: str) -> bool:
        """Whether the program has any of these, from features.py."""
        return any(feature in self.features for feature in features)


@dataclass(frozen=True)
class Callee:
    """A generated function: a call's text, and the loop trips that it may cost."""

    call: Callable[["Scope"], str]
    trips: int


@dataclass(frozen=True)
class Jump:
    keyword: str
    # The target may hold barriers, so a block's threads must jump together.
    uniform: bool


@dataclass(frozen=True)
class Rule:
    """One form of statement. `make` gives None where the form does not fit."""

    make: Callable[["Scope"], Node | None]
    weight: float
    form: str = ""


@dataclass(frozen=True)
class Scope:
    dice: Dice
    rules: Sequence[Rule]
    # How often a statement may run, and how often this place does.
    max_trips: int
    trips: int = 1
    depth: int = 0

    # Reals that may be assigned, and those that may only be read. In both,
    # `@N@` stands for a random index below N.
    places: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    # Reals that are only added to, and so have no bound.
    sums: tuple[str, ...] = ()
    arrays: tuple[str, ...] = ()
    structs: tuple[str, ...] = ()
    # Pointers that may be reassigned, and what outlives them.
    pointers: tuple[str, ...] = ()
    array_pointers: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    # Integers, never negative: those that may be assigned, and the others.
    counters: tuple[str, ...] = ()
    integers: tuple[str, ...] = ()

    # Calls without side effects, and calls that are whole statements.
    functions: tuple[Callee, ...] = ()
    procedures: tuple[Callee, ...] = ()

    jumps: tuple[Jump, ...] = ()
    leave: Callable[["Scope"], str] | None = None

    # Whether all of a block's live threads get here, and what they agree on.
    uniform: bool = False
    uniform_inputs: tuple[str, ...] = ()
    uniform_integers: tuple[str, ...] = ()

    def affords(self, trips: int) -> bool:
        return self.trips * trips <= self.max_trips

    def nested(self, uniform: bool = False) -> "Scope":
        return replace(self, depth=self.depth + 1, uniform=uniform)

    def agreed(self) -> "Scope":
        """The scope of expressions that are the same throughout a block."""
        return Scope(
            self.dice,
            (),
            self.max_trips,
            inputs=self.uniform_inputs,
            integers=self.uniform_integers,
        )
