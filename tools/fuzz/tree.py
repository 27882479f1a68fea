"""Source text as a tree, whose nodes are what the shrinker may delete."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Node:
    """Lines of text and nested nodes.

    A program stays bounded and free of races when it loses any nested node, so
    lines that depend on each other, such as a store and its barrier, share one.
    """

    parts: tuple["str | Node", ...]
    # A declaration stays for just as long as this name is used.
    declares: str = ""


Part = str | Node


def node(*parts: Part, declares: str = "") -> Node:
    return Node(parts, declares)


def lines(tree: Node) -> Iterator[str]:
    for part in tree.parts:
        if isinstance(part, str):
            yield part
        else:
            yield from lines(part)


def render(tree: Node) -> str:
    depth = 0
    text = []
    for line in lines(tree):
        text.append("  " * (depth - line.startswith("}")) + line + "\n")
        depth += line.count("{") - line.count("}")
    return "".join(text)


def descendants(tree: Node) -> Iterator[Node]:
    for part in tree.parts:
        if isinstance(part, Node):
            yield part
            yield from descendants(part)


def without(tree: Node, deleted: Collection[Node]) -> Node:
    """Deletes nodes. Those that hold none of them keep their identity."""
    parts = tuple(
        part if isinstance(part, str) else without(part, deleted)
        for part in tree.parts
        if part not in deleted
    )
    return tree if parts == tree.parts else Node(parts, tree.declares)


def drop_unused(tree: Node) -> Node:
    def words(part: Node) -> Counter[str]:
        return Counter(re.findall(r"\w+", " ".join(lines(part))))

    while True:
        uses = words(tree)
        unused = {
            part
            for part in descendants(tree)
            if part.declares and uses[part.declares] == words(part)[part.declares]
        }
        if not unused:
            return tree
        tree = without(tree, unused)
