"""Checks the manual: manual.py ROOT SCRATCH COMPILER...

A page's `cpp` blocks form one file, which is run if it has a main function.
Blocks marked `output` or `generated` must be among what the program or the
compiler prints. errors.py checks the samples of errors.md.
"""

import re
import subprocess
import sys
from pathlib import Path

root, scratch, compiler = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]
pages = [
    root / "README.md",
    root / "CHANGELOG.md",
    *sorted((root / "docs").glob("*.md")),
]
sources = [
    str(path)
    for folder in ("include", "lib", "tools")
    for path in (root / folder).rglob("*")
]
faults: list[str] = []


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def check_samples(page: Path) -> None:
    blocks = re.findall(r"^```(\w+) ?(\w*)\n(.*?)^```", page.read_text(), re.M | re.S)
    code = [text for kind, mark, text in blocks if kind == "cpp" and not mark]
    if not code:
        return
    source = scratch.with_suffix(".cu")
    source.write_text("\n".join(code))
    if "int main(" in source.read_text():
        result = run(*compiler, source, "-o", scratch)
        result = result if result.returncode else run(scratch)
    else:
        side = "--cuda-host-only"
        dump = ["-Xclang", "-plugin-arg-clad", "-Xclang", "-fdump-derived-fn"]
        result = run(*compiler, "-fsyntax-only", side, *dump, source)
    if result.returncode:
        faults.append(f"{page.name}: exit status {result.returncode}\n{result.stdout}")
    for _, mark, text in blocks:
        parts = {"output": text.splitlines(), "generated": [text]}.get(mark, [])
        faults.extend(
            f"{page.name}: {part!r} is not in\n{result.stdout}"
            for part in parts
            if part not in result.stdout
        )
    print(f"compiled {page.name}")


def check_links(page: Path) -> None:
    for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / path if path else page
        if not target.exists():
            faults.append(f"{page.name}: there is no {path}")
        elif anchor and anchor not in [
            re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", target.read_text(), re.M)
        ]:
            faults.append(f"{page.name}: there is no {path}#{anchor}")


def check_files(page: Path) -> None:
    """The source files that a page names exist, in the folders that it gives."""
    for name in re.findall(r"`((?:\w+/)*[A-Z]\w*\.(?:h|cpp|def))`", page.read_text()):
        is_output = name == "Derivatives.cpp"
        if not is_output and not any(path.endswith(f"/{name}") for path in sources):
            faults.append(f"{page.name}: there is no {name}")


for each in pages:
    if each.name != "errors.md":
        check_samples(each)
    check_links(each)
    check_files(each)
sys.exit("\n".join(faults) or None)
