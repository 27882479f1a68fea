#!/usr/bin/env python3
"""Breaks the compiler in one place at a time, to show that the fuzzer notices.

Each fault goes into a temporary copy of the plugin, never into the source tree.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from cases import generate
from runner import FLAGS, Runner

ROOT = Path(__file__).resolve().parents[2]
BATCH = 12


@dataclass(frozen=True)
class Fault:
    kind: str
    file: str
    right: str
    wrong: str

    def applied(self) -> str:
        text = (ROOT / self.file).read_text()
        if text.count(self.right) != 1:
            sys.exit(f"error: '{self.right}' must stand once in {self.file}")
        return text.replace(self.right, self.wrong)


FAULTS = {
    "product-rule": Fault(
        "plain",
        "lib/AD/Reverse/Operations.cpp",
        "Share(X, [&] { return Times(G, Y); })",
        "Share(X, [&] { return Times(G, X); })",
    ),
    "tanh-rule": Fault(
        "plain", "lib/AD/Rules/MathRules.cpp", "D(G * sechSquared(X))", "D(G * (1 - R))"
    ),
    "store-keeps-adjoint": Fault(
        "kernel",
        "lib/AD/Reverse/Operations.cpp",
        "accumulate(O.operand(1), Take.result());",
        "accumulate(O.operand(1), Take.result()); B.store(Shadow, Take.result());",
    ),
    "shuffle-stays-in-lane": Fault(
        "kernel",
        "lib/AD/Reverse/Sweeps.cpp",
        "return reverseShuffle(O);",
        "return accumulate(O.operand(1), adjointOf(O.result()));",
    ),
    "no-reverse-barrier": Fault(
        "kernel",
        "lib/AD/Reverse/Sweeps.cpp",
        "B.barrier();\n    return;",
        "return;",
    ),
    "copy-drops-adjoint": Fault(
        "host",
        "lib/AD/Reverse/Runtime.cpp",
        "AddShadow(O.SourceIndex);",
        "Operands.push_back(Ctx.constant(Typed, 0));",
    ),
    "nothing-is-overwritten": Fault(
        "plain",
        "lib/AD/Reverse/Recall.cpp",
        "if (!Memory->mayBeOverwritten(Read, L.Forward->Replayed))",
        "if (true)",
    ),
    "later-trips-write-nothing": Fault(
        "plain", "lib/Analysis/Effects.cpp", "if (O->repeats())", "if (false)"
    ),
    "activity-skips-back-edge": Fault(
        "plain",
        "lib/IR/Queries.cpp",
        "Pair(O.body().yield().operands(), O.Args);",
        "",
    ),
    "one-thread-owns-all": Fault(
        "kernel",
        "lib/Analysis/Ownership.cpp",
        "if (!findThread(InBlock, Proven, Needed))",
        "if (false)",
    ),
    "threads-all-agree": Fault(
        "kernel",
        "lib/Analysis/Uniformity.cpp",
        "O.Coordinate < BlockIdx   ? Thread",
        "O.Coordinate < BlockIdx   ? Block",
    ),
}


def output_of(*command: str | Path, cwd: Path) -> str:
    return subprocess.check_output(command, cwd=cwd, text=True)


def build_plugin(fault: Fault, build: Path, folder: Path) -> None:
    """Replaces the plugin that is installed in the folder with a faulty one."""
    entries = json.loads((build / "compile_commands.json").read_text())
    entry = next(each for each in entries if each["file"].endswith(fault.file))
    source, unit = folder / "faulty.cpp", folder / "faulty.o"
    source.write_text(fault.applied())
    words = shlex.split(entry["command"])
    replaced = words[words.index("-o") + 1]
    output_of(*words[: words.index("-o")], "-w", "-c", source, "-o", unit, cwd=build)

    steps = output_of("ninja", "-t", "commands", "cucladplugin", cwd=build)
    words = shlex.split(max(steps.splitlines()[-1].split("&&"), key=len))
    words[words.index(replaced)] = str(unit)
    at = words.index("-o") + 1
    words[at] = str(next(folder.rglob(Path(words[at]).name)))
    output_of(*words, cwd=build)


def hunt(fault: Fault, build: Path, folder: Path, seeds: int) -> str | None:
    """The first function that only the faulty compiler gets wrong."""
    faulty, sound = (
        Runner(
            [str(tree / "bin/cuclad++"), *FLAGS, "--cpu"],
            {"CUCLAD_SIM_CHECK": "1"},
            folder,
            timeout=120,
        )
        for tree in (folder, build)
    )
    for start in range(0, seeds, BATCH):
        cases = [generate(fault.kind, seed, ()) for seed in range(start, start + BATCH)]
        verdicts = faulty.check(cases)
        for case in cases:
            # A compile error would be the compiler's own catch, not the oracle's.
            verdict = verdicts[case.name]
            if verdict.status == "run" and not sound.check([case])[case.name].failed:
                return f"{case.name}: {verdict.message}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="FAULT", help="default: all")
    add("--build", type=Path, default=ROOT / "build", metavar="DIR")
    add("--seeds", type=int, default=240, metavar="N", help="functions for each fault")
    add("--list", action="store_true", help="name the faults, if all still apply")
    options = parser.parse_args()
    if unknown := set(options.names) - set(FAULTS):
        parser.error(f"there is no fault '{unknown.pop()}'")
    if options.list:
        for name, fault in FAULTS.items():
            fault.applied()
            print(name)
        return 0

    build, missed = options.build.resolve(), False
    # A faulty file must fit the objects that it is linked with.
    output_of("ninja", cwd=build)
    with tempfile.TemporaryDirectory() as folder:
        output_of("cmake", "--install", build, "--prefix", folder, cwd=build)
        for name in options.names or FAULTS:
            build_plugin(FAULTS[name], build, Path(folder))
            found = hunt(FAULTS[name], build, Path(folder), options.seeds)
            print(f"{name}: {f'caught by {found}' if found else 'MISSED'}", flush=True)
            missed |= not found
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
