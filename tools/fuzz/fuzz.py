#!/usr/bin/env python3
"""Checks the gradients of random programs against dual numbers."""

import argparse
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from cases import KINDS, Case, generate, source
from runner import FLAGS, Runner, Verdict, first_error
from shrink import shrink

ROOT = Path(__file__).resolve().parents[2]
SWITCHES = (
    "ownership",
    "reductions",
    "tables",
    "runs",
    "tiles",
    "fusion",
    "checkpoints",
)
RUN_SCRIPT = """#!/bin/sh
cd "$(dirname "$0")" || exit 1
status=0
for program in {programs}; do
  {variables}"./$program" || {{ echo "FAIL $program"; status=1; }}
done
exit $status
"""


def seed_range(text: str) -> range:
    first, _, last = text.partition("-")
    seeds = range(int(first), int(last or first) + 1)
    if not seeds:
        raise ValueError(text)
    return seeds


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seeds", type=seed_range, default="0-23", metavar="FIRST[-LAST]")
    add("--kind", choices=KINDS, action="append", help="default: all; may be repeated")
    add("--compiler", type=Path, default=ROOT / "build/bin/cuclad++", metavar="PATH")
    for switch in SWITCHES:
        add(f"--no-{switch}", action="store_true", help=f"the plugin's -fno-{switch}")
    add("--general-kernels", action="store_true", help="CUCLAD_GENERAL_KERNELS=1")
    add("--batch", type=positive, default=24, metavar="N", help="functions in a file")
    add("--timeout", type=positive, default=300, metavar="SECONDS", help="for a file")
    add("--failures", type=Path, metavar="DIR", help="save a program for each symptom")
    add("--shrink", type=float, default=60, metavar="SECONDS", help="for each of those")
    add("--build-only", type=Path, metavar="DIR", help="build for a GPU elsewhere")
    add("--print", action="store_true", help="print the source and stop")
    options = parser.parse_args()
    if not options.print and not options.compiler.is_file():
        parser.error(f"there is no compiler at {options.compiler}")
    return options


def make_runner(options: argparse.Namespace, folder: Path) -> Runner:
    compiler = [str(options.compiler.absolute()), *FLAGS]
    for switch in SWITCHES:
        if getattr(options, f"no_{switch}"):
            compiler += ["-Xclang", "-plugin-arg-clad", "-Xclang", f"-fno-{switch}"]
    variables = {"CUCLAD_GENERAL_KERNELS": "1"} if options.general_kernels else {}
    if options.build_only:
        compiler += ["--offload-arch=sm_90", "--shared-cudart", "-s"]
    else:
        compiler.append("--cpu")
        variables["CUCLAD_SIM_CHECK"] = "1"
        variables["CUCLAD_SIM_LEAST_ALIGNMENT"] = "1"
    return Runner(compiler, variables, folder, options.timeout)


def batches(options: argparse.Namespace) -> Iterator[list[Case]]:
    for kind in options.kind or KINDS:
        for start in range(0, len(options.seeds), options.batch):
            seeds = options.seeds[start : start + options.batch]
            yield [generate(kind, seed) for seed in seeds]


def build_only(options: argparse.Namespace, runner: Runner) -> bool:
    folder: Path = options.build_only
    folder.mkdir(parents=True, exist_ok=True)
    programs, all_built = [], True
    for cases in batches(options):
        # Listed even if it fails, so that the other machine counts the failure.
        programs.append(f"{cases[0].name}-{cases[-1].name}")
        (folder / programs[-1]).unlink(missing_ok=True)
        built, output = runner.build(cases, folder / programs[-1])
        if not built:
            print(f"FAIL {programs[-1]}: {first_error(output)}", flush=True)
            all_built = False
    variables = "".join(f"{name}={value} " for name, value in runner.variables.items())
    script = folder / "run"
    script.write_text(
        RUN_SCRIPT.format(programs=" ".join(programs), variables=variables)
    )
    script.chmod(0o755)
    return all_built


def save(case: Case, verdict: Verdict, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{case.name}{case.suffix}"
    path.write_text(f"// {verdict.status}: {verdict.message}\n{source([case])}")
    print(f"saved {path}", flush=True)


def check(options: argparse.Namespace, runner: Runner) -> bool:
    totals: Counter[str] = Counter()
    seen: set[tuple[str, str]] = set()
    for cases in batches(options):
        verdicts = runner.check(cases)
        for case in cases:
            verdict = verdicts[case.name]
            totals["failed" if verdict.failed else verdict.status] += 1
            if verdict.failed:
                print(f"FAIL {case.name}: {verdict.message}", flush=True)
        # The smallest case of a symptom is the quickest to shrink.
        for case in sorted(cases, key=lambda case: len(source([case]))):
            verdict = verdicts[case.name]
            key = (case.kind, verdict.symptom)
            if options.failures and verdict.failed and key not in seen:
                seen.add(key)
                small = shrink(case, verdict, runner, options.shrink)
                save(small, verdict, options.failures)
    print(
        f"{totals['pass']} passed, {totals['failed']} failed,"
        f" {totals['unstable']} unstable"
    )
    return not totals["failed"]


def main() -> int:
    options = parse_options()
    if options.print:
        print(source([case for cases in batches(options) for case in cases]), end="")
        return 0
    with tempfile.TemporaryDirectory() as folder:
        runner = make_runner(options, Path(folder))
        action = build_only if options.build_only else check
        return 0 if action(options, runner) else 1


if __name__ == "__main__":
    sys.exit(main())
