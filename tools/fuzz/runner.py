"""Compiles and runs cases, and says which of them fail and how."""

import os
import re
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cases import Case, source
from features import may_be_refused

# Fused products would round differently on duals, and so change branches.
FLAGS = ("-ffp-contract=off", "-w", "-fno-crash-diagnostics", "-ferror-limit=0")
BROKEN = re.compile(r"bug in cuclad|internal error|Stack dump|error: SIG|timed out")


@dataclass(frozen=True)
class Verdict:
    # "pass", "unstable", "refused", or the stage that failed: "compile" or "run".
    status: str
    message: str = ""

    @property
    def failed(self) -> bool:
        return self.status in ("compile", "run")

    @property
    def severity(self) -> int:
        return ("pass", "unstable", "refused", "compile", "run").index(self.status)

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
    # Run the functions themselves, which tests the generator.
    originals: bool = False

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
            return {cases[0].name: rejection(cases[0], output)}
        if blamed := blame(cases, output):
            return blamed | self.check([c for c in cases if c.name not in blamed])
        half = len(cases) // 2
        return self.check(cases[:half]) | self.check(cases[half:])

    def run(self, cases: Sequence[Case], program: Path) -> dict[str, Verdict]:
        def start(cases: Sequence[Case], originals: bool) -> tuple[bool, str]:
            arguments = ["--originals"] * originals + [case.name for case in cases]
            seconds = self.timeout if len(cases) > 1 else self.timeout / 10
            return execute([program, *arguments], seconds, **self.variables)

        passed, output = start(cases, self.originals)
        verdicts = {case.name: reported(case, output) for case in cases}
        if passed:
            return verdicts
        # A report ends the process, and a leak shows only at its end.
        finished = all(f" {case.name}" in output for case in cases)
        explained = finished and "cuclad-sim: error" not in output
        for case in cases:
            if not explained:
                alone, text = start([case], self.originals)
                failure = Verdict("run", first_error(text))
                verdicts[case.name] = reported(case, text) if alone else failure
            if verdicts[case.name].failed and not self.originals:
                sound, text = start([case], originals=True)
                if not sound:
                    message = f"the original fails too: {first_error(text)}"
                    verdicts[case.name] = Verdict("run", message)
        if not any(verdict.failed for verdict in verdicts.values()):
            message = f"only within its batch: {first_error(output)}"
            verdicts[cases[0].name] = Verdict("run", message)
        return verdicts


def reported(case: Case, output: str) -> Verdict:
    """What harness.h said of a case."""
    pattern = rf"^(PASS|UNSTABLE|REFUSED|FAIL) {case.name}\b(?:: (.*))?"
    if not (found := re.search(pattern, output, re.M)):
        return Verdict("run", first_error(output))
    return Verdict("run" if found[1] == "FAIL" else found[1].lower(), found[2] or "")


def rejection(case: Case, diagnostic: str) -> Verdict:
    """A refusal is clean if it leads to the request, and blames the program."""
    clean = "is requested here" in diagnostic and not BROKEN.search(diagnostic)
    allowed = clean and may_be_refused(case.features)
    return Verdict("refused" if allowed else "compile", first_error(diagnostic))


def blame(cases: Sequence[Case], output: str) -> dict[str, Verdict]:
    """The cases that a compiler's errors, or their notes, point into."""
    named = {case.name: case for case in cases}
    blamed: dict[str, Verdict] = {}
    diagnostics = re.split(r"^(?=.*\b(?:error|warning): )", output, flags=re.M)
    for diagnostic in filter(re.compile(r".*\berror: ").match, diagnostics):
        for name in named.keys() & re.findall(r"\b(\w+):\d+:\d+", diagnostic):
            blamed.setdefault(name, rejection(named[name], diagnostic))
    return blamed
