"""The features that a program may have, beyond the forms of the core language."""

import random
from collections.abc import Collection

KINDS = ("plain", "kernel", "host")

# Each feature, and the kinds of program that can have it.
FEATURES = {
    "hierarchies": KINDS,
    "expression-templates": KINDS,
    "views": KINDS,
    "const": KINDS,
    "large-callees": KINDS,
    "error-checks": KINDS,
    "names": KINDS,
    "alignment": KINDS,
    "ties": KINDS,
    "zeros": KINDS,
    "overflow": KINDS,
    "globals": KINDS,
    "aliases": ("plain", "host"),
    "pinned": ("host",),
    "budgets": ("host",),
    "nests": ("kernel",),
}


def draw(kind: str, seed: int, allowed: Collection[str]) -> tuple[str, ...]:
    """Up to three features: enough to meet, and too few to mask each other."""
    dice = random.Random(f"features of {kind}{seed}")
    count = dice.choice((1, 2, 2, 3, 3))
    # Shuffling all of them keeps a program the same when others are left out.
    order = dice.sample(list(FEATURES), len(FEATURES))
    chosen = [name for name in order if name in allowed and kind in FEATURES[name]]
    return tuple(sorted(chosen[:count]))


def may_be_refused(features: Collection[str]) -> bool:
    """Memory that has two names or types must give the right gradient or an error."""
    return "aliases" in features
