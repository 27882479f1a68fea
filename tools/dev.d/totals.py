"""Prints `N passed, N failed` for the JSON file that `lit -o` wrote."""

import json
import sys
from collections import Counter
from pathlib import Path

results = json.loads(Path(sys.argv[1]).read_text())
codes = Counter(test["code"] for test in results["tests"])
passed = codes["PASS"] + codes["FLAKYPASS"]
# An expected failure shows nothing to work, so it is not a pass.
skipped = codes["UNSUPPORTED"] + codes["SKIPPED"] + codes["XFAIL"]
failed = sum(codes.values()) - passed - skipped - codes["EXCLUDED"]
print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
