"""A lit format that builds each test's programs for `tools/dev gpu-tests`.

Going through lit keeps the tests' own flags, REQUIRES and XFAIL in force.
"""

import re
import shlex
import subprocess
from pathlib import Path
from typing import Any

import lit.formats
from lit import Test, TestRunner

BUILD = re.compile(
    r"%build (?P<flags>[^|&;]*)-o %t(?P<suffix>[\w.-]*)(?P<more>[^|&;]*)"
)
RUN = re.compile(
    r"%run(?P<alone>-alone)? (?P<variables>(?:\w+=[^\s%]+ +)*)%t(?P<suffix>[\w.-]*)"
    r"(?P<arguments>(?: +[\w.=-]+)*) *(?:2>&1 *)?(?:\||$)"
)
# lit puts the line's number before each command.
LINE_MARK = re.compile(r"^%dbg\(.*?\) *")


class BundleFormat(lit.formats.ShTest):  # type: ignore[misc]
    def __init__(self, folder: str, flags: str) -> None:
        super().__init__()
        self.folder = Path(folder)
        self.flags = flags

    def execute(self, test: Any, _lit_config: Any) -> Any:
        if test.config.unsupported:
            return Test.Result(Test.UNSUPPORTED, "unsupported")
        script = TestRunner.parseIntegratedTestScript(test)
        if isinstance(script, Test.Result):
            return script
        if test.isExpectedToFail():
            return Test.Result(Test.UNSUPPORTED, "expected to fail")

        commands = [
            command.strip()
            for line in script
            for command in LINE_MARK.sub("", getattr(line, "command", "")).split("&&")
        ]
        name = "-".join(test.path_in_suite)
        builds: dict[str, str] = {}
        used: dict[str, str] = {}
        runs: list[str] = []
        latest: dict[str, str] = {}
        for command in commands:
            if build := BUILD.fullmatch(command):
                # A test may build %t several times, with different flags.
                program = f"bin/{name}.{len(builds)}"
                latest[build["suffix"]] = program
                output = shlex.quote(str(self.folder / program))
                builds[program] = (
                    f"%build {build['flags']}{build['more']} {self.flags} -o {output}"
                )
            elif (run := RUN.match(command)) and run["suffix"] in latest:
                program = latest[run["suffix"]]
                used[program] = builds[program]
                variables = re.sub(r"CUCLAD_SIM_\w+=\S+ +", "", run["variables"])
                lock = f"flock {'-x' if run['alone'] else '-s'} logs/gpu.lock"
                runs.append(f"{variables}{lock} $wrapper {program}{run['arguments']}\n")
        # A program made from the test's temporary files needs its other steps.
        if not runs or any("%t" in command for command in used.values()):
            return Test.Result(Test.UNSUPPORTED, "runs no program of its own")

        substitutions = TestRunner.getDefaultSubstitutions(
            test, *TestRunner.getTempPaths(test)
        )
        for command in TestRunner.applySubstitutions([*used.values()], substitutions):
            compiler = subprocess.run(
                command, shell=True, check=False, capture_output=True, text=True
            )
            if compiler.returncode != 0:
                # Listed all the same, so that the other machine counts the failure.
                runs = ["echo 'FAIL does not compile'; exit 1\n"]
                result = Test.Result(Test.FAIL, f"{command}\n{compiler.stderr}")
                break
        else:
            result = Test.Result(Test.PASS, "")
        # Runs that differed only in the simulator's seed are now the same.
        (self.folder / f"bin/{name}.cmd").write_text("".join(dict.fromkeys(runs)))
        return result
