"""A seed's program, and the source file that checks several programs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import alignment
import helpers
import launchers
import objects
import outside
import singular
import staging
import templates
from callees import Library
from features import draw, may_be_refused
from hosts import Host
from kernels import BUFFER_LENGTH, MAX_THREADS, PARAMETERS, Kernel
from scope import Dice
from statements import declare_variables, observe, with_array
from tree import Node, Part, drop_unused, node, render

# A file includes these only if it must, as they are slow to compile.
STANDARD_HEADERS = {
    "assert(": "assert.h",
    "std::array": "array",
    "std::max": "algorithm",
    "std::minstd_rand": "random",
    "std::runtime_error": "stdexcept",
    "std::stringstream": "sstream",
}


@dataclass(frozen=True)
class Case:
    """A template `f`, and what harness.h needs to test its gradient."""

    name: str
    kind: str
    features: tuple[str, ...]
    tree: Node

    @property
    def suffix(self) -> str:
        return ".cpp" if self.kind == "plain" else ".cu"


def plain_function(library: Library) -> list[Part]:
    scope = replace(
        library.scope(5000),
        inputs=("x[@n@]", "x[@4@]", "x[idx[@n@]]", "p"),
        integers=("n", "idx[1]", "idx[2]"),
        sums=("total", "total", "s[@n@]"),
        leave=lambda _: "return total;",
    )
    if library.dice.has("globals") and library.dice.chance(0.5):
        # A write to an argument might change a global, which hides a missed write.
        scope = replace(scope, sums=("total",))
    elif library.dice.uses("in-place"):
        scope = replace(scope, places=("p", "y[@n@]"))
        scope = with_array(with_array(scope, "y"), "(y + 2)")
    scope, declarations = declare_variables(scope, library.struct)
    return [
        f"template <class T> T f({PARAMETERS}) {{",
        *declarations,
        "T total = 0.0;",
        *library.main_block(scope, library.dice.randint(3, 7)),
        observe(scope, "total"),
        "return total;",
        "}",
    ]


def surroundings(library: Library) -> list[str]:
    """A type whose lifetime spans one run of the function."""
    return [
        "template <class T> struct Surroundings {",
        "Surroundings() {",
        *library.startup,
        "}",
        "~Surroundings() {",
        *library.shutdown,
        "}",
        "};",
    ]


def check_function(
    dice: Dice, kind: str, kernel: Kernel | None, budget: int
) -> list[str]:
    constant = dice.pick("", "", "", "x", "p")
    requested = [name for name in "yxsp" if name != constant]
    aliased = kind == "plain" and constant != "x" and dice.chance(0.2)
    n = dice.randint(6, 12 if kind == "plain" else MAX_THREADS)
    if kernel and dice.chance(0.6):
        n = max(6, kernel.shape.threads - dice.randrange(8))
    length = 16 if kind == "plain" else BUFFER_LENGTH

    arguments = f"a.y, a.x, a.s, a.p, a.idx, {n}"
    adjoints = ", ".join(f"d.{name}" for name in requested)
    gradient = f'FUZZ_REQUEST(f<double>, "{", ".join(requested)}")'
    if kernel:
        shape = f"{kernel.shape}, {kernel.dynamic} * sizeof(a.p), cudaStream_t()"
        call = f"f<T><<<{shape}>>>({arguments}); return T(0);"
        execute = f"{gradient}.execute_kernel({shape}, {arguments}, {adjoints});"
        execute += " return {};"
    else:
        call = f"return f<T>({arguments});"
        execute = f"return {gradient}.execute({arguments}, {adjoints});"
    options = ", ".join(
        str(flag).lower()
        for flag in (
            bool(kernel),
            aliased,
            constant == "x",
            constant == "p",
            may_be_refused(dice.features),
        )
    )
    return [
        "template <class T> T run(fuzz::Arguments<T> a) {",
        "const Surroundings<T> surroundings;",
        call,
        "}",
        "fuzz::Result gradient(fuzz::Arguments<double> a, fuzz::Derivatives d) {",
        "const Surroundings<double> surroundings;",
        *[f"clad::set_memory_budget({budget});"] * (kind == "host"),
        execute,
        "}",
        f"const fuzz::Setup setup = {{{dice.getrandbits(31)}, {length}, {n}, {options}}};",
    ]


def generate(kind: str, seed: int, allowed: Collection[str]) -> Case:
    name = f"{kind}{seed}"
    features = draw(kind, seed, allowed)
    dice = Dice(name, features)
    qualifier = {"plain": "", "kernel": "__device__ ", "host": "__host__ __device__ "}
    library = Library(dice, qualifier[kind])
    # Each step's statements may appear in what the later steps define.
    helpers.add_names(library)
    singular.add(library)
    alignment.add(library)
    library.define_basics()
    helpers.add_large_callees(library)
    objects.add(library)
    templates.add(library)
    if kind != "plain":
        outside.add_device_constants(library)
    kernel, budget = None, 0
    if kind == "plain":
        outside.add_host_memory(library)
        main = plain_function(library)
    elif kind == "kernel":
        kernel = Kernel(library, "f", dice.randint(3, 6), 400)
        main = [kernel.definition]
    else:
        host = Host(library)
        launchers.add(host)
        staging.add(host)
        outside.add_device_memory(host)
        main, budget = host.function(), host.budget
    check = check_function(dice, kind, kernel, budget)
    tree = node(*library.definitions, *main, *surroundings(library), *check)
    return Case(name, kind, features, drop_unused(tree))


def header(name: str) -> str:
    text = (Path(__file__).parent / name).read_text()
    return text.replace('#include "dual.h"\n', "").replace("#pragma once\n", "")


def source(cases: Sequence[Case], mark_lines: bool = False) -> str:
    """A whole program. With `mark_lines`, a diagnostic's file is its case's name."""
    text = [header("dual.h"), header("harness.h")]
    # Line markers make a system header, as -isystem would.
    text += ['# 1 "vendor.h" 1 3', header("vendor.h")]
    line = "\n".join(text).count("\n") + 3
    text.append(f'# {line} "" 2')
    bodies = [render(case.tree) for case in cases]
    for word, name in STANDARD_HEADERS.items():
        if any(word in body for body in bodies):
            text.append(f"#include <{name}>")
    for case, body in zip(cases, bodies, strict=True):
        mark = f'#line 1 "{case.name}"\n' if mark_lines else ""
        text.append(f"{mark}namespace {case.name} {{\n{body}}}\n")
    if mark_lines:
        text.append('#line 1 "main"')
    rows = "".join(
        f'      {{"{name}", {name}::setup, {name}::run<Dual>,'
        f" {name}::run<double>, {name}::gradient}},\n"
        for name in (case.name for case in cases)
    )
    text.append(
        "int main(int argc, char **argv) {\n"
        f"  const fuzz::Case cases[] = {{\n{rows}  }};\n"
        "  return fuzz::run(cases, argc, argv);\n"
        "}\n"
    )
    return "\n".join(text)
