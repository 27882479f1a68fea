"""A seed's program, and the source file that checks several programs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from callees import Library
from hosts import Host
from kernels import BUFFER_LENGTH, MAX_THREADS, PARAMETERS, Kernel
from scope import Dice
from statements import block, declare_variables, observe, with_array
from tree import Node, Part, drop_unused, node, render

KINDS = ("plain", "kernel", "host")
HEADERS = ("dual.h", "harness.h")


@dataclass(frozen=True)
class Case:
    """A template `f`, and what harness.h needs to test its gradient."""

    name: str
    kind: str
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
    if library.dice.uses("in-place"):
        scope = replace(scope, places=("p", "y[@n@]"))
        scope = with_array(with_array(scope, "y"), "(y + 2)")
    scope, declarations = declare_variables(scope, library.struct)
    return [
        f"template <class T> T f({PARAMETERS}) {{",
        *declarations,
        "T total = 0.0;",
        *block(scope, library.dice.randint(3, 7)),
        observe(scope, "total"),
        "return total;",
        "}",
    ]


def check_function(dice: Dice, kind: str, kernel: Kernel | None) -> list[str]:
    constant = dice.pick("", "", "", "x", "p")
    requested = [name for name in "yxsp" if name != constant]
    aliased = kind == "plain" and constant != "x" and dice.chance(0.2)
    n = dice.randint(6, 12 if kind == "plain" else MAX_THREADS)
    if kernel and dice.chance(0.6):
        n = max(6, kernel.shape.threads - dice.randrange(8))
    length = 16 if kind == "plain" else BUFFER_LENGTH

    arguments = f"a.y, a.x, a.s, a.p, a.idx, {n}"
    adjoints = ", ".join(f"d.{name}" for name in requested)
    gradient = f'clad::gradient(f<double>, "{", ".join(requested)}")'
    if kernel:
        shape = f"{kernel.shape}, {kernel.dynamic} * sizeof(a.p), cudaStream_t()"
        oracle = f"f<Dual><<<{shape}>>>({arguments}); return Dual(0);"
        execute = f"{gradient}.execute_kernel({shape}, {arguments}, {adjoints});"
        execute += " return 0.0;"
    else:
        oracle = f"return f<Dual>({arguments});"
        execute = f"return {gradient}.execute({arguments}, {adjoints});"
    options = ", ".join(
        str(flag).lower()
        for flag in (bool(kernel), aliased, constant == "x", constant == "p")
    )
    return [
        f"Dual oracle(fuzz::Arguments<Dual> a) {{ {oracle} }}",
        "double gradient(fuzz::Arguments<double> a, fuzz::Adjoints d) {",
        execute,
        "}",
        f"const fuzz::Setup setup = {{{dice.getrandbits(31)}, {length}, {n}, {options}}};",
    ]


def generate(kind: str, seed: int) -> Case:
    name = f"{kind}{seed}"
    dice = Dice(name)
    qualifier = {"plain": "", "kernel": "__device__ ", "host": "__host__ __device__ "}
    library = Library(dice, qualifier[kind])
    kernel = None
    if kind == "plain":
        main = plain_function(library)
    elif kind == "kernel":
        kernel = Kernel(library, "f", dice.randint(3, 6), 400)
        main = [kernel.definition]
    else:
        main = Host(library).definitions
    tree = node(*library.definitions, *main, *check_function(dice, kind, kernel))
    return Case(name, kind, drop_unused(tree))


def source(cases: Sequence[Case], mark_lines: bool = False) -> str:
    """A whole program. With `mark_lines`, a diagnostic's file is its case's name."""
    text = [(Path(__file__).parent / header).read_text() for header in HEADERS]
    text = [header.replace('#include "dual.h"\n', "") for header in text]
    text = [header.replace("#pragma once\n", "") for header in text]
    text.append('#include "clad/Differentiator/Differentiator.h"\n')
    for case in cases:
        mark = f'#line 1 "{case.name}"\n' if mark_lines else ""
        text.append(f"{mark}namespace {case.name} {{\n{render(case.tree)}}}\n")
    if mark_lines:
        text.append('#line 1 "main"')
    rows = "".join(
        f'      {{"{name}", {name}::setup, {name}::oracle, {name}::gradient}},\n'
        for name in (case.name for case in cases)
    )
    text.append(
        "int main(int argc, char **argv) {\n"
        f"  const fuzz::Case cases[] = {{\n{rows}  }};\n"
        "  return fuzz::run(cases, argc > 1 ? argv[1] : nullptr);\n"
        "}\n"
    )
    return "\n".join(text)
