"""Deletes statements from a failing case while its symptom stays."""

import time
from collections.abc import Sequence
from dataclasses import replace

from cases import Case
from runner import Runner, Verdict
from tree import Node, descendants, drop_unused, lines, without

# Variants of a case that compiles share a file, and so the compiler's start.
BATCH = 8


def shrink(case: Case, verdict: Verdict, runner: Runner, seconds: float) -> Case:
    deadline = time.monotonic() + seconds
    batch = BATCH if verdict.status == "run" and case.kind != "plain" else 1

    def variant(deleted: Sequence[Node], name: str) -> Case:
        tree = drop_unused(without(case.tree, set(deleted)))
        return replace(case, name=name, tree=tree)

    def still_fail(attempts: list[list[Node]]) -> list[list[Node]]:
        variants = [variant(nodes, f"try{i}") for i, nodes in enumerate(attempts)]
        verdicts = runner.check(variants)
        return [
            nodes
            for nodes, tried in zip(attempts, variants, strict=True)
            if verdicts[tried.name].symptom == verdict.symptom
        ]

    deleted: list[Node] = []
    needed: set[Node] = set()
    while time.monotonic() < deadline:
        # The largest first: each success then spares the most attempts.
        remaining = set(lines(variant(deleted, case.name).tree))
        gone = {part for top in deleted for part in descendants(top)}
        candidates = sorted(
            (
                part
                for part in descendants(case.tree)
                if not part.declares
                and part not in {*deleted, *needed, *gone}
                and remaining.intersection(lines(part))
            ),
            key=lambda part: -sum(map(len, lines(part))),
        )[:batch]
        if not candidates:
            break
        spare = [nodes[-1] for nodes in still_fail([[*deleted, c] for c in candidates])]
        needed.update(part for part in candidates if part not in spare)
        # Each can go alone. Find how many can go together.
        together = [deleted + spare[:count] for count in range(2, len(spare) + 1)]
        deleted = max([deleted + spare[:1], *still_fail(together)], key=len)
    return variant(deleted, case.name)
