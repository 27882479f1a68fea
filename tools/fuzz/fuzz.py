#!/usr/bin/env python3
"""Checks the gradients of random programs against dual numbers."""

import argparse
import os
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cases import Case, generate, source
from features import FEATURES, KINDS, draw, may_be_refused
from runner import FLAGS, Runner, Verdict, first_error
from shrink import shrink
from tree import lines

ROOT = Path(__file__).resolve().parents[2]
SWITCHES = (
    "ownership",
    "reductions",
    "tables",
    "runs",
    "tiles",
    "fusion",
    "checkpoints",
    "unrolling",
    "sums",
    "rescaling",
    "late-stores",
    "lockstep",
    "outer-products",
    "lane-groups",
    "stretches",
    "recomputing",
)
# The plugin's options for each setting of --inline.
INLINING = {
    "none": ["-finline-threshold=0"],
    "all": ["-finline-threshold=1000000"],
    "default": [],
}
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


def kind_and_seeds(text: str) -> tuple[str, range | None]:
    kind, _, seeds = text.partition("=")
    if kind not in KINDS:
        raise argparse.ArgumentTypeError(f"the kinds are {', '.join(KINDS)}")
    return kind, seed_range(seeds) if seeds else None


def feature_list(text: str) -> list[str]:
    names = [] if text == "none" else text.split(",")
    if not set(names) <= set(FEATURES):
        raise argparse.ArgumentTypeError(f"the features are {', '.join(FEATURES)}")
    return names


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seeds", type=seed_range, default="0-23", metavar="FIRST[-LAST]")
    add(
        "--kind",
        type=kind_and_seeds,
        action="append",
        metavar="KIND[=SEEDS]",
        help="default: all; may be repeated",
    )
    add(
        "--features",
        type=feature_list,
        default=list(FEATURES),
        metavar="A,B",
        help="or none; default: all",
    )
    add(
        "--inline",
        choices=INLINING,
        action="append",
        help="default: none and all; may be repeated",
    )
    add("--compiler", type=Path, default=ROOT / "build/bin/cuclad++", metavar="PATH")
    for switch in SWITCHES:
        add(f"--no-{switch}", action="store_true", help=f"the plugin's -fno-{switch}")
    add("--general-kernels", action="store_true", help="CUCLAD_GENERAL_KERNELS=1")
    add("-O", choices="0123", dest="level", help="default: 0, or 1 for a GPU")
    add("--tangents", action="store_true", help="test clad::jvp, not clad::gradient")
    add("--originals", action="store_true", help="test the generator, not the plugin")
    add(
        "--jobs",
        type=positive,
        default=os.environ.get("CUCLAD_JOBS", os.cpu_count()),
        metavar="N",
    )
    add("--batch", type=positive, default=24, metavar="N", help="functions in a file")
    add("--timeout", type=positive, default=300, metavar="SECONDS", help="for a file")
    add("--failures", type=Path, metavar="DIR", help="save a program for each symptom")
    add("--shrink", type=float, default=60, metavar="SECONDS", help="for each of those")
    add("--build-only", type=Path, metavar="DIR", help="build for a GPU elsewhere")
    add("--print", action="store_true", help="print the source and stop")
    options = parser.parse_args()
    if not options.print and not options.compiler.is_file():
        parser.error(f"there is no compiler at {options.compiler}")
    options.inline = (
        ["default"] if options.originals else options.inline or ["none", "all"]
    )
    return options


def make_runner(options: argparse.Namespace, inline: str, folder: Path) -> Runner:
    # Optimising the host's code takes as long as all the rest.
    level = options.level or ("1" if options.build_only else "0")
    compiler = [str(options.compiler.absolute()), f"-O{level}", *FLAGS]
    switches = [
        f"-fno-{name}"
        for name in SWITCHES
        if getattr(options, "no_" + name.replace("-", "_"))
    ]
    for argument in switches + INLINING[inline]:
        compiler += ["-Xclang", "-plugin-arg-clad", "-Xclang", argument]
    if options.tangents:
        compiler.append("-DFUZZ_TANGENTS")
    if options.originals:
        compiler.append("--no-plugin")
    variables = {"CUCLAD_GENERAL_KERNELS": "1"} if options.general_kernels else {}
    if options.build_only:
        compiler += ["--offload-arch=sm_90", "--shared-cudart", "-s"]
    else:
        compiler.append("--cpu")
        variables["CUCLAD_SIM_CHECK"] = "1"
        variables["CUCLAD_SIM_LEAST_ALIGNMENT"] = "1"
    return Runner(compiler, variables, folder, options.timeout, options.originals)


@dataclass(frozen=True)
class Batch:
    """The functions of one file."""

    kind: str
    seeds: list[int]

    def cases(self, options: argparse.Namespace) -> list[Case]:
        return [generate(self.kind, seed, options.features) for seed in self.seeds]


def batches(options: argparse.Namespace) -> list[Batch]:
    found = []
    for kind, own in options.kind or [(kind, None) for kind in KINDS]:
        # A refusal makes its file compile twice, so such functions go together.
        seeds = sorted(
            own or options.seeds,
            key=lambda seed: may_be_refused(draw(kind, seed, options.features)),
        )
        for start in range(0, len(seeds), options.batch):
            found.append(Batch(kind, seeds[start : start + options.batch]))
    # The slowest kind goes first, so that parallel jobs end together.
    return sorted(found, key=lambda batch: -KINDS.index(batch.kind))


def build_only(options: argparse.Namespace) -> bool:
    folder: Path = options.build_only
    folder.mkdir(parents=True, exist_ok=True)
    runners = {
        inline: make_runner(options, inline, folder) for inline in options.inline
    }
    programs, all_built = [], True
    for batch in batches(options):
        cases = batch.cases(options)
        for inline, runner in runners.items():
            # Listed even if it fails, so that the other machine counts the failure.
            programs.append(f"{cases[0].name}-{cases[-1].name}-{inline}")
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


@dataclass(frozen=True)
class Result:
    """A function's worst verdict, and the setting of --inline that gave it."""

    kind: str
    seed: int
    features: tuple[str, ...]
    size: int
    verdict: Verdict
    inline: str

    def __str__(self) -> str:
        features = ",".join(self.features) or "none"
        return f"{self.kind}{self.seed} ({features}; --inline {self.inline}): {self.verdict.message}"


def check_batch(options: argparse.Namespace, batch: Batch) -> list[Result]:
    cases = batch.cases(options)
    with tempfile.TemporaryDirectory() as folder:
        verdicts = {
            inline: make_runner(options, inline, Path(folder)).check(cases)
            for inline in options.inline
        }
    results = []
    for seed, case in zip(batch.seeds, cases, strict=True):
        inline = max(verdicts, key=lambda name: verdicts[name][case.name].severity)
        size = sum(map(len, lines(case.tree)))
        verdict = verdicts[inline][case.name]
        results.append(Result(case.kind, seed, case.features, size, verdict, inline))
    return results


def save(options: argparse.Namespace, result: Result) -> Path:
    case = generate(result.kind, result.seed, options.features)
    with tempfile.TemporaryDirectory() as folder:
        runner = make_runner(options, result.inline, Path(folder))
        case = shrink(case, result.verdict, runner, options.shrink)
    options.failures.mkdir(parents=True, exist_ok=True)
    path: Path = options.failures / f"{case.name}{case.suffix}"
    mode = "#define FUZZ_TANGENTS\n" * options.tangents
    path.write_text(f"// {result}\n{mode}{source([case])}")
    return path


def by_symptom(results: list[Result]) -> list[list[Result]]:
    """Groups results of one kind and symptom, with the smallest function first."""
    groups: dict[tuple[str, str], list[Result]] = {}
    for result in sorted(results, key=lambda result: result.size):
        groups.setdefault((result.kind, result.verdict.symptom), []).append(result)
    return list(groups.values())


def check(options: argparse.Namespace) -> bool:
    results: list[Result] = []
    with ProcessPoolExecutor(options.jobs) as pool:
        for checked in pool.map(partial(check_batch, options), batches(options)):
            results += checked
            for result in checked:
                if result.verdict.failed:
                    print(f"FAIL {result}", flush=True)
        failed = [result for result in results if result.verdict.failed]
        if options.failures:
            smallest = [group[0] for group in by_symptom(failed)]
            for path in pool.map(partial(save, options), smallest):
                print(f"saved {path}", flush=True)
    refused = [result for result in results if result.verdict.status == "refused"]
    for word, listed in (("refused", refused), ("failed", failed)):
        for group in by_symptom(listed):
            print(f"{len(group)} {word} like {group[0]}")
    totals = Counter(result.verdict.status for result in results)
    print(
        f"{totals['pass']} passed, {len(failed)} failed,"
        f" {totals['refused']} refused, {totals['unstable']} unstable"
    )
    return not failed


def main() -> int:
    options = parse_options()
    if options.print:
        cases = [case for batch in batches(options) for case in batch.cases(options)]
        print(source(cases), end="")
        return 0
    action = build_only if options.build_only else check
    return 0 if action(options) else 1


if __name__ == "__main__":
    sys.exit(main())
