#!/usr/bin/env python3
"""Draws the results.csv of tools/dev bench as an SVG bar chart, on stdout."""

import argparse
import csv
import math
import statistics
import sys
from collections.abc import Iterator
from html import escape
from pathlib import Path

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 640, 120, 50, 44, 32
PITCH, BAR = 26, 18


def read_ratios(path: Path) -> list[tuple[str, float]]:
    with path.open(newline="") as file:
        rows = csv.DictReader(file, restval="")
        if not {"workload", "ratio"} <= set(rows.fieldnames or ()):
            raise ValueError("it needs the columns workload and ratio")
        ratios = [(row["workload"], float(row["ratio"])) for row in rows]
    if not ratios or not all(0 < ratio < math.inf for _, ratio in ratios):
        raise ValueError("it needs one or more ratios, all positive")
    return sorted(ratios, key=lambda entry: entry[1])


def text(x: float, y: float, content: str, anchor: str = "start") -> str:
    position = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f"<text {position}>{escape(content)}</text>"


def tick_step(largest: float) -> float:
    """Returns a round step that reaches `largest` in at most six ticks."""
    power = 10.0 ** math.floor(math.log10(largest / 6))
    return next(m * power for m in (1, 2, 5, 10) if largest <= 6 * m * power)


def draw(ratios: list[tuple[str, float]]) -> Iterator[str]:
    values = [ratio for _, ratio in ratios]
    bars = [(name, ratio, "#7ba3cf") for name, ratio in ratios]
    bars.append(("geometric mean", statistics.geometric_mean(values), "#999"))
    largest = max(1, *values)
    step = tick_step(largest)
    ticks = math.ceil(largest / step)
    scale = (WIDTH - LEFT - RIGHT) / (ticks * step)
    base = TOP + PITCH * len(bars)

    def rule(value: float, style: str) -> str:
        return f'<path d="M{LEFT + value * scale:.1f} {TOP - 4}V{base}" {style}/>'

    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}"'
        f' height="{base + BOTTOM}" viewBox="0 0 {WIDTH} {base + BOTTOM}"'
        ' font-family="sans-serif" font-size="13">'
    )
    yield '<rect width="100%" height="100%" fill="white"/>'
    title = "Time of the generated gradient over the reference's (lower is better)"
    yield text(WIDTH / 2, 22, title, "middle")
    for tick in range(ticks + 1):
        yield rule(tick * step, 'stroke="#ddd"')
        yield text(LEFT + tick * step * scale, base + 18, f"{tick * step:g}", "middle")
    for index, (name, ratio, colour) in enumerate(bars):
        y = TOP + PITCH * index
        yield text(LEFT - 8, y + 14, name, "end")
        yield (
            f'<rect x="{LEFT}" y="{y}" width="{ratio * scale:.1f}" height="{BAR}"'
            f' fill="{colour}"/>'
        )
        yield text(LEFT + ratio * scale + 6, y + 14, f"{ratio:.2f}")
    yield rule(1, 'stroke="#333" stroke-dasharray="4 3"')
    yield "</svg>"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path)
    path = parser.parse_args().csv
    try:
        ratios = read_ratios(path)
    except (OSError, ValueError) as error:
        sys.exit(f"chart.py: {path}: {error}")
    print(*draw(ratios), sep="\n")


if __name__ == "__main__":
    main()
