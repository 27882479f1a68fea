"""Checks docs/errors.md: errors.py ROOT SCRATCH GENERATOR COMPILER...

The page has a section for each id in Errors.def. A section's `diff` block is two
programs: the old one must give that error, and the new one none. They are only
compiled, unless the block is marked `run`; one marked `gen` goes to cuclad-gen,
and an `excerpt` is not checked.
Many programs share a file, since the headers are most of a compile's cost.
"""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

root, scratch = Path(sys.argv[1]), Path(sys.argv[2])
generator, compiler = sys.argv[3], sys.argv[4:]
page = (root / "docs/errors.md").read_text()
prelude = "\n".join(re.findall(r"^```cpp\n(.*?)^```", page, re.M | re.S))
faults: list[str] = []
printed: list[str] = []

# The installation, a command line or a bug causes these, and no small program.
WITHOUT_PROGRAM = {
    "cuclad-clang-version",
    "cuclad-export-architecture",
    "cuclad-internal",
    "cuclad-output-file",
    "cuclad-plugin-option",
    "cuclad-stale-output",
}


@dataclass
class Example:
    id: str
    mark: str
    diff: str

    def space(self, *, fixed: bool) -> str:
        return self.id.replace("-", "_") + ("_fixed" if fixed else "")

    def source(self, *, fixed: bool) -> str:
        """The program, with the id as its file name."""
        kept = " +" if fixed else " -"
        code = "".join(
            line[1:] for line in self.diff.splitlines(True) if line[0] in kept
        )
        space = self.space(fixed=fixed)
        # A rule's namespace mirrors its function's.
        code = re.sub(
            r"^(namespace clad::custom_derivatives)(.*?^\})$",
            rf"}} \1::{space}\2 namespace {space} {{",
            code,
            flags=re.M | re.S,
        )
        return f'namespace {space} {{\n#line 1 "{self.id}"\n{code}}}\n'


def run(*command: str | Path) -> tuple[bool, str]:
    result = subprocess.run(
        command,
        check=False,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    printed.append(re.sub(r"cuclad_\w+::", "", result.stdout))
    return result.returncode == 0, result.stdout


def write(text: str, suffix: str = ".cu") -> Path:
    path = scratch.with_suffix(suffix)
    path.write_text(text)
    return path


def check_ids(sections: list[str]) -> None:
    table = root / "include/clad/Errors.def"
    ids = dict(re.findall(r'^CLAD_ERROR\((\w+), "(.*)"\)', table.read_text(), re.M))
    faults.extend(
        f"no section for {each}" for each in set(ids.values()) - set(sections)
    )
    faults.extend(f"no id for {each}" for each in set(sections) - set(ids.values()))
    code = "".join(
        path.read_text()
        for folder in ("include", "lib", "tools")
        for path in (root / folder).rglob("*")
        if path.suffix in (".h", ".cpp")
    )
    literals = set(re.findall(r"\[(cuclad-[a-z-]+)\]", code))
    faults.extend(
        f"{each} is not in {table.name}" for each in literals - set(ids.values())
    )
    named = set(re.findall(r"ErrorId::(\w+)", code))
    faults.extend(
        f"nothing gives {each}"
        for name, each in ids.items()
        if name not in named and each not in literals
    )


def parse(examples: list[Example], *, fixed: bool) -> str:
    source = write(prelude + "".join(each.source(fixed=fixed) for each in examples))
    return run(*compiler, "-fsyntax-only", "-ferror-limit=0", "-Wno-unused", source)[1]


def check_compiled(examples: list[Example]) -> None:
    if output := parse(examples, fixed=True):
        faults.append(f"the fixes do not compile cleanly:\n{output}")
    # An error while parsing hides those of the plugin, and one for the device
    # those for the host. So what has shown its error leaves the next round.
    while examples:
        output = parse(examples, fixed=False)
        shown: dict[str, set[str]] = {}
        for report in re.split(r"^(?=\S+ (?:error|warning): )", output, flags=re.M)[1:]:
            place = re.search(r"^(cuclad-[a-z-]+):\d", report, re.M)
            given = re.search(r"\[(cuclad-[a-z-]+)\]", report)
            shown.setdefault(place[1] if place else "", set()).add(
                given[1] if given else report
            )
        faults.extend(
            f"{name} gives {given}" for name, given in shown.items() if given != {name}
        )
        left = [each for each in examples if each.id not in shown]
        if left == examples:
            faults.extend(f"{each.id} gives no error" for each in left)
            return
        examples = left


def check_run(examples: list[Example]) -> None:
    both = [(each, fixed) for each in examples for fixed in (False, True)]
    calls = "".join(
        f'attempt("{each.space(fixed=fixed)}", {each.space(fixed=fixed)}::run);\n'
        for each, fixed in both
    )
    source = write(
        prelude
        + "".join(each.source(fixed=fixed) for each, fixed in both)
        + """
        void attempt(const char *name, void (*run)()) try {
          run();
          printf("%s: %s\\n", name, cudaGetErrorName(cudaDeviceSynchronize()));
        } catch (const clad::Error &error) {
          printf("%s: %s\\n", name, error.what());
        }
        """
        + f"int main() {{\n{calls}cudaDeviceReset();\n}}\n"
    )
    is_built, output = run(*compiler, "-O0", source, "-o", scratch)
    if is_built:
        output = run(scratch)[1]
    for each, fixed in both:
        ending = "cudaSuccess" if fixed else re.escape(f"[{each.id}]")
        if not re.search(rf"^{each.space(fixed=fixed)}: .*{ending}$", output, re.M):
            faults.append(f"{each.space(fixed=fixed)} does not end in {ending}")
    if faults:
        print(output, file=sys.stderr)


def check_generated(example: Example) -> None:
    for fixed in (False, True):
        include = '#include "clad/Differentiator/Differentiator.h"\n'
        source = write(include + example.source(fixed=fixed), ".cpp")
        succeeds, output = run(
            generator, source, "-o", scratch.with_suffix(".grad.cpp")
        )
        if not (succeeds if fixed else f"[{example.id}]" in output):
            faults.append(f"{example.space(fixed=fixed)} gives:\n{output}")


def main() -> None:
    sections = re.findall(r"^### (\S+)\n(.*?)(?=^##|\Z)", page, re.M | re.S)
    check_ids([name for name, _ in sections])
    examples = []
    for name, text in sections:
        if block := re.search(r"^```diff ?(\w*)\n(.*?)^```", text, re.M | re.S):
            examples.append(Example(name, block[1], block[2]))
        elif name not in WITHOUT_PROGRAM:
            faults.append(f"{name} has no example")
    check_compiled([each for each in examples if not each.mark])
    check_run([each for each in examples if each.mark == "run"])
    for each in examples:
        if each.mark == "gen":
            check_generated(each)
    for block in re.findall(r"^```text output\n(.*?)^```", page, re.M | re.S):
        faults.extend(
            f"nothing prints {line!r}"
            for line in block.splitlines()
            if line not in "".join(printed)
        )
    print(f"checked {len(examples)} examples")
    sys.exit("\n".join(faults) or None)


main()
