"""Compiles and runs cases, and says which of them fail and how."""

import os
import re
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cases import Case, source

# Fused products would round differently on duals, and so change branches.
FLAGS = ("-O1", "-ffp-contract=off", "-w", "-fno-crash-diagnostics", "-ferror-limit=0")


@dataclass(frozen=True)
class Verdict:
    # "pass", "unstable", or the stage that failed: "compile" or "run".
    status: str
    message: str = ""

    @property
    def failed(self) -> bool:
        return self.status in ("compile", "run")

    @property
    def symptom(self) -> str:
        """The message, less what differs between two cases of one fault."""
        text = re.sub(r"^(wrong \w+):.*", r"\1", self.message)
        return re.sub(r"'[^']*'|\w*\d\w*", "_", text)


def execute(
    command: Sequence[str | Path], seconds: float, **variables: str
) -> tuple[bool, str]:
    """Whether a command succeeds, and its output."""
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        env={**os.environ, **variables},
        start_new_session=True,
    ) as process:
        try:
            output, _ = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            return False, "error: timed out"
        finally:
            # The compiler has children of its own.
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode < 0:
        output += f"\nerror: {signal.Signals(-process.returncode).name}"
    return process.returncode == 0, output


def first_error(output: str) -> str:
    found = re.search(r"(?:^FAIL \w+|error|ERROR): (.*)|(Assertion .*)", output, re.M)
    return found[1] or found[2] if found else output.strip().split("\n")[0]


@dataclass(frozen=True)
class Runner:
    compiler: Sequence[str]
    variables: dict[str, str]
    folder: Path
    timeout: float

    def build(self, cases: Sequence[Case], program: Path) -> tuple[bool, str]:
        path = program.with_suffix(cases[0].suffix)
        path.write_text(source(cases, mark_lines=True))
        return execute([*self.compiler, path, "-o", program], self.timeout)

    def check(self, cases: Sequence[Case]) -> dict[str, Verdict]:
        """Gives each case's verdict by name. The cases are of one kind."""
        if not cases:
            return {}
        program = self.folder / "batch"
        built, output = self.build(cases, program)
        if built:
            return self.run(cases, program)
        if len(cases) == 1:
            return {cases[0].name: Verdict("compile", first_error(output))}
        if blamed := blame(cases, output):
            return blamed | self.check([c for c in cases if c.name not in blamed])
        half = len(cases) // 2
        return self.check(cases[:half]) | self.check(cases[half:])

    def run(self, cases: Sequence[Case], program: Path) -> dict[str, Verdict]:
        passed, output = execute([program], self.timeout, **self.variables)
        verdicts = {}
        for case in cases:
            # A report ends the process, and a leak shows only at its end.
            alone, text = passed, output
            if not passed:
                alone, text = execute(
                    [program, case.name], self.timeout / 10, **self.variables
                )
            if alone and f"PASS {case.name}\n" in text:
                verdicts[case.name] = Verdict("pass")
            elif alone and f"UNSTABLE {case.name}\n" in text:
                verdicts[case.name] = Verdict("unstable")
            else:
                verdicts[case.name] = Verdict("run", first_error(text))
        if not passed and not any(verdict.failed for verdict in verdicts.values()):
            message = f"only within its batch: {first_error(output)}"
            verdicts[cases[0].name] = Verdict("run", message)
        return verdicts


def blame(cases: Sequence[Case], output: str) -> dict[str, Verdict]:
    """The cases that a compiler's errors, or their notes, point into."""
    names = {case.name for case in cases}
    blamed: dict[str, Verdict] = {}
    for diagnostic in re.split(r"^(?=.*\berror: )", output, flags=re.M)[1:]:
        for name in names.intersection(re.findall(r"\b(\w+):\d+:\d+", diagnostic)):
            blamed.setdefault(name, Verdict("compile", first_error(diagnostic)))
    return blamed
