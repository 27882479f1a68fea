#!/usr/bin/env python3
"""Measures what the plugin adds to a compile, and how that grows. Needs no GPU.

A case is compiled to an object file, and again with --no-plugin -DPRIMAL_ONLY.
A synthetic program is compiled likewise, with few stages and ten times as many.
A synthetic function is parsed, host side only, with and without the plugin; the
difference is the plugin's time, and includes Clang's parsing of its output.
Times are the least CPU seconds of several runs, child processes included.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CASES = [
    "core/kernel-elementwise",
    "core/host-chained-kernels",
    "device/tiled-matmul",
    "host/solver-class",
]
STAGES = (10, 100)
SIZES = (300, 3000)
# One short function costs less than the noise in parsing the headers, so a file
# holds copies of it, up to this many statements.
FILE_STATEMENTS = 9000
VARIABLES = 8
MAX_CASE_RATIO = 1.3
MAX_GROWTH = 12
TIMEOUT_SECONDS = 600
DUMP = ["-Xclang", "-plugin-arg-clad", "-Xclang", "-fdump-derived-fn"]

HEADERS = """\
#include "clad/Differentiator/Differentiator.h"
#include <cmath>
"""
FUNCTION = """\
double f(const double *x, int n) {{
  double {variables};
{body}
  return {total};
}}
void request() {{ clad::gradient(f, "x"); }}
"""
KERNEL = """\
__global__ void f(double *out, const double *in, int n) {{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  const double *x = in + {count} * i;
  double {variables};
{body}
  out[i] = {total};
}}
void request() {{ clad::gradient(f, "out, in"); }}
"""

# Each program is its start, the definitions of its stages, and a function that
# runs those. A $ stands for the stage's number.
START = """\
#include <vector>
struct Buffer {
  double *data;
  explicit Buffer(int n) { cudaMalloc(&data, n * sizeof(double)); }
  ~Buffer() { cudaFree(data); }
};
"""
PROGRAM = """\
double loss(const double *x, int n) {{
  const size_t bytes = n * sizeof(double);
  Buffer u(n);
  cudaMemcpy(u.data, x, bytes, cudaMemcpyHostToDevice);
{stages}
  double result;
  cudaMemcpy(&result, u.data, sizeof result, cudaMemcpyDeviceToHost);
  return result;
}}
#ifndef PRIMAL_ONLY
void run(double *x, int n) {{ clad::gradient(loss, "x").execute(x, n, x + n); }}
#endif
"""
PROGRAMS = {
    "vectors": (
        "",
        """\
  std::vector<double> v$(n);
  cudaMemcpy(v$.data(), u.data, bytes, cudaMemcpyDeviceToHost);
  v$[0] += 0.01 * v$[0] * v$[1];
  cudaMemcpy(u.data, v$.data(), bytes, cudaMemcpyHostToDevice);
""",
    ),
    "solver": (
        """\
__global__ void step$(double *out, const double *u, double rate, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i > 0 && i < n - 1)
    out[i] = u[i] + rate * (u[i - 1] * u[i + 1] + $);
}
void stage$(Buffer &u, double rate, int n) {
  Buffer next(n);
  std::vector<double> rates(2, rate);
  step$<<<(n + 63) / 64, 64>>>(next.data, u.data, rates[1], n);
  cudaMemcpy(u.data, next.data, n * sizeof(double), cudaMemcpyDeviceToDevice);
}
""",
        "  stage$(u, x[0], n);\n",
    ),
}


@dataclass
class Row:
    name: str
    baseline: float
    measured: float
    unit: str
    against: str
    limit: float

    def fields(self) -> list[str]:
        figures = [f"{x:.4g} {self.unit}" for x in (self.baseline, self.measured)]
        if min(self.baseline, self.measured) <= 0:
            return [self.name, *figures, "-", self.against, "too brief to measure"]
        ratio = self.measured / self.baseline
        verdict = f"{'within' if ratio <= self.limit else 'OVER'} {self.limit}"
        return [self.name, *figures, f"{ratio:.2f}", self.against, verdict]


def statements(count: int, branching: bool) -> Iterator[str]:
    """Yields lines that all reach the result. An if or a for counts as one."""
    line = 0
    while count > 0:
        a, b, c = (f"v{(line + offset) % VARIABLES}" for offset in (0, 3, 7))
        # No two lines are alike, so that none is a common subexpression.
        k = f"{0.5 + line / 16384}"
        if branching and line % 5 == 1:
            yield f"if ({b} > {k}) {a} *= {c}; else {a} += {k} * {b};"
            count -= 3
        elif branching and line % 5 == 3:
            yield f"for (int t = 0; t < n; ++t) {{ {a} += sin({b}); {b} *= {c}; }}"
            count -= 3
        else:
            yield [
                f"{a} = {k} * {a} + {b} * {c};",
                f"{a} = sin({a}) + {k} * {c};",
                f"{a} += {c} / ({k} + {b} * {b});",
            ][line % 3]
            count -= 1
        line += 1


def synthesize(template: str, count: int, branching: bool) -> str:
    return template.format(
        count=VARIABLES,
        variables=", ".join(f"v{i} = x[{i}]" for i in range(VARIABLES)),
        body="\n".join(f"  {line}" for line in statements(count, branching)),
        total=" + ".join(f"v{i}" for i in range(VARIABLES)),
    )


def synthesize_program(kind: str, count: int) -> str:
    definitions, stages = (
        "".join(text.replace("$", str(i)) for i in range(count))
        for text in PROGRAMS[kind]
    )
    return HEADERS + START + definitions + PROGRAM.format(stages=stages)


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@dataclass
class Compiler:
    program: Path
    arch: str
    repeats: int
    scratch: Path

    def measure(self, *arguments: str) -> tuple[float, int]:
        """Returns the CPU seconds, and the bytes printed."""
        times = []
        for _ in range(self.repeats):
            before = children_seconds()
            output = subprocess.run(
                [str(self.program), *arguments],
                stdout=subprocess.PIPE,
                check=True,
                timeout=TIMEOUT_SECONDS,
            ).stdout
            times.append(children_seconds() - before)
        return min(times), len(output)

    def build(self, source: Path, *more: str) -> float:
        flags = ["-O3", f"--offload-arch={self.arch}", f"-I{ROOT}/test/Inputs", *more]
        return self.measure(*flags, "-c", str(source), f"-o{self.scratch}/case.o")[0]

    def over_primal(self, name: str, source: Path) -> Row:
        primal = self.build(source, "--no-plugin", "-DPRIMAL_ONLY")
        return Row(name, primal, self.build(source), "s", "PRIMAL_ONLY", MAX_CASE_RATIO)

    def cases(self) -> Iterator[Row]:
        for case in CASES:
            source = ROOT / f"test/Cases/{case}.cu"
            yield self.over_primal(f"compile/{source.stem}", source)

    def programs(self) -> Iterator[Row]:
        source = self.scratch / "program.cu"
        for kind in PROGRAMS:
            times = []
            for count in STAGES:
                source.write_text(synthesize_program(kind, count))
                row = self.over_primal(f"compile/{kind}-{count}", source)
                times.append(row.measured)
                yield row
            name, against = f"time-{STAGES[1]}/{kind}", f"{STAGES[0]} stages"
            yield Row(name, times[0], times[1], "s", against, MAX_GROWTH)

    def plugin(self, kind: str, count: int, branching: bool) -> tuple[float, int]:
        """Returns the plugin's CPU seconds and generated bytes for one function."""
        is_kernel = kind == "kernel"
        source = self.scratch / ("f.cu" if is_kernel else "f.cpp")
        code = synthesize(KERNEL if is_kernel else FUNCTION, count, branching)
        copies = FILE_STATEMENTS // count
        source.write_text(
            HEADERS + "".join(f"namespace n{i} {{\n{code}}}\n" for i in range(copies))
        )
        flags = ["-fsyntax-only", str(source)]
        if is_kernel:
            flags += ["--cuda-host-only", f"--offload-arch={self.arch}"]
        parsing, _ = self.measure(*flags, "--no-plugin")
        total, size = self.measure(*flags, *DUMP)
        return (total - parsing) / copies, size // copies

    def growth(self) -> Iterator[Row]:
        against = f"{SIZES[0]} statements"
        for kind in ("function", "kernel"):
            for shape in ("straight", "branching"):
                (time, size), (long_time, long_size) = (
                    self.plugin(kind, count, shape == "branching") for count in SIZES
                )
                name = f"{SIZES[1]}/{kind}-{shape}"
                yield Row(f"time-{name}", time, long_time, "s", against, MAX_GROWTH)
                yield Row(
                    f"text-{name}",
                    size / 1e3,
                    long_size / 1e3,
                    "kB",
                    against,
                    MAX_GROWTH,
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", type=Path, default=ROOT / "build/bin/cuclad++")
    parser.add_argument("--arch", default="sm_90")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=["cases", "programs", "growth"])
    parser.add_argument(
        "--rows", action="store_true", help="print rows for tools/dev bench's table"
    )
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be positive")

    layout = "{:30} {:>10} {:>10} {:>6}  {:15} {}"
    if not options.rows:
        print(layout.format("", "baseline", "measured", "ratio", "against", "target"))
    with tempfile.TemporaryDirectory() as scratch:
        cuclad = Compiler(
            options.compiler, options.arch, options.repeats, Path(scratch)
        )
        for part in cuclad.cases, cuclad.programs, cuclad.growth:
            if options.only not in (None, part.__name__):
                continue
            for row in part():
                name, *rest = row.fields()
                if options.rows:
                    print("row", name, "-", *rest, sep="|", flush=True)
                else:
                    print(layout.format(name, *rest), flush=True)


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.SubprocessError) as error:
        sys.exit(f"compile-time.py: {error}")
