"""Checks that the compiler's files keep to their layers, and form no circles.

Usage: layers.py SOURCE-FOLDER OBJECT-FOLDER...

A file uses the headers that it includes, and the files that define the symbols
which its object file lacks. A class that is too long for one file may span
several, which then may use each other.
"""

import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# What each folder may use besides itself, as in docs/architecture.md.
BASE = ["Support", "IR"]
PASSES = ["Analysis", "Normalize", "AD/Rules", "AD/Reverse", "AD/Forward", "Optimize"]
LAYERS = {
    "Support": [],
    "IR": ["Support"],
    "Analysis": BASE,
    "Normalize": [*BASE, "Analysis"],
    "AD/Rules": BASE,
    "AD/Reverse": [*BASE, "Analysis", "Normalize", "AD/Rules"],
    "AD/Forward": [*BASE, "Analysis", "Normalize", "AD/Rules", "AD/Reverse"],
    "Optimize": [*BASE, "Analysis", "Normalize"],
    "Emit": BASE,
    "Lower": [*BASE, "Analysis", "Normalize", "AD/Reverse", "Emit"],
    "Driver": [*BASE, *PASSES, "Lower", "Emit"],
    "Frontend": BASE,
    "Export": [*BASE, "Frontend", "Driver"],
}
# These are no part of the compiler.
APART = ("Simulator", "Runtime")

# For each file, the files that it uses, with one reason each.
Graph = dict[str, dict[str, str]]


def includes(source: Path) -> Graph:
    graph: Graph = {}
    for path in sorted(source.rglob("*")):
        name = path.relative_to(source)
        if path.suffix in (".h", ".cpp", ".def") and name.parts[0] not in APART:
            found = re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE)
            graph[str(name)] = {
                each: "#include" for each in found if (source / each).exists()
            }
    return graph


def symbols(sources: Graph, folders: list[Path]) -> tuple[Graph, dict[str, set[str]]]:
    """Also returns the classes whose members each file defines."""
    objects = {
        str(folder / f"{name}.o"): name
        for folder in folders
        for name in sources
        if (folder / f"{name}.o").exists()
    }
    if missing := {x for x in sources if x.endswith(".cpp")} - set(objects.values()):
        sys.exit(f"not built: {', '.join(sorted(missing))}")
    listing = subprocess.check_output(["nm", "-ACg", *objects], text=True)
    rows = re.findall(r"^(.*\.o):[0-9a-f ]+ ([TDBRU]) (.*)", listing, re.MULTILINE)
    homes = {symbol: objects[path] for path, kind, symbol in rows if kind != "U"}
    graph: Graph = {name: {} for name in objects.values()}
    classes = defaultdict(set)
    for path, kind, symbol in rows:
        if kind == "U" and symbol in homes:
            graph[objects[path]][homes[symbol]] = symbol.split("(")[0]
        elif kind == "T" and (member := re.match(r"cuclad::(\w+)::", symbol)):
            classes[objects[path]].add(member[1])
    return graph, classes


def reachable(graph: Graph, start: str) -> set[str]:
    seen: set[str] = set()
    pending = [start]
    while pending:
        fresh = graph.get(pending.pop(), {}).keys() - seen
        seen |= fresh
        pending += fresh
    return seen


def circles(graph: Graph) -> list[list[str]]:
    reach = {name: reachable(graph, name) for name in graph}
    groups = {
        tuple(sorted(other for other in reach[name] if name in reach.get(other, ())))
        for name in graph
    }
    return [list(group) for group in sorted(groups) if group]


def faults(graph: Graph, classes: dict[str, set[str]]) -> Iterator[str]:
    for name, used in graph.items():
        own = str(Path(name).parent)
        if own not in LAYERS:
            yield f"{name} is in no layer"
            continue
        for other, reason in used.items():
            if str(Path(other).parent) not in (own, *LAYERS[own]):
                yield f"{name} may not use {other} ({reason})"
    for circle in circles(graph):
        if not set.intersection(*(classes.get(name, set()) for name in circle)):
            yield "a circle:" + "".join(
                f"\n  {name} uses {other} ({reason})"
                for name in circle
                for other, reason in graph[name].items()
                if other in circle
            )


def main() -> None:
    source, *folders = map(Path, sys.argv[1:])
    layers = {name: dict.fromkeys(used, "") for name, used in LAYERS.items()}
    found = [f"the layers form a circle: {each}" for each in circles(layers)]
    included = includes(source)
    found += faults(included, {})
    found += faults(*symbols(included, folders))
    if found:
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
