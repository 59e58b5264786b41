#!/usr/bin/env python3
"""Keeps the manual's figures equal to those that were measured.

record PRESET FOLDER OPTION...  runs FOLDER's benchmarks twice into docs/figures/PRESET.csv, then writes
write                           fills the tables that benchmarks/tables.toml describes, and draws the chart
check                           fails if `write` would change a file
"""

import csv
import json
import math
import re
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import astuple, dataclass, fields
from datetime import date
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
FIGURES = ROOT / "docs/figures"
PAGES = [ROOT / "README.md", ROOT / "docs/benchmarks.md"]
KINDS = ("time", "rate", "size")
RUNS = 2

Spec = dict[str, Any]


@dataclass
class Figure:
    """One comparison. `baseline` and `suri` are those of the first run."""

    name: str
    kind: str
    target: float
    baseline: float
    suri: float
    ratio: float
    second_ratio: float
    note: str
    machine: str

    @property
    def ratios(self) -> tuple[float, float]:
        return self.ratio, self.second_ratio

    def misses(self, ratio: float) -> bool:
        return self.target > 0 and (ratio < self.target if self.kind == "rate" else ratio > self.target)

    def speedup(self, ratio: float) -> float:
        return ratio if self.kind == "rate" else 1 / ratio


@cache
def load(preset: str) -> dict[str, Figure]:
    path = FIGURES / f"{preset}.csv"
    if not path.exists():
        return {}
    with path.open(newline="") as file:
        rows: list[list[Any]] = list(csv.reader(file, quoting=csv.QUOTE_NONNUMERIC))
    return {row[0]: Figure(*row) for row in rows[1:]}


def run(program: Path, options: list[str]) -> tuple[bool, str, dict[str, Spec]]:
    """Whether all results were right, the machine, and the comparisons that were timed."""
    with tempfile.NamedTemporaryFile("r") as output:
        status = subprocess.run([program, f"--benchmark_out={output.name}", *options], check=False).returncode
        # There is no report if the filter selects nothing.
        report = json.loads(output.read() or '{"context": {}, "benchmarks": []}')
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[:1]
    machine = "; ".join([report["context"].get("device", ""), *processor, str(date.today())])
    results = {result["name"].split("/iterations:")[0]: result for result in report["benchmarks"]}
    return status == 0, machine, {name: result for name, result in results.items() if "target" in result}


def record(preset: str, folder: Path, options: list[str]) -> None:
    FIGURES.mkdir(exist_ok=True)
    figures = load(preset)
    failed = []
    for program in sorted(folder.glob("benchmark_*")):
        (is_right, machine, first), (is_right_again, _, second) = (run(program, options) for _ in range(RUNS))
        if not (is_right and is_right_again):
            failed.append(program.name)
        for name in first.keys() & second.keys():
            result = first[name]
            kind = next(kind for kind in KINDS if kind in result)
            numbers = [result["target"], result["baseline"], result["suri"], result[kind], second[name][kind]]
            target, baseline, suri, ratio, again = (float(f"{number:.4g}") for number in numbers)
            note = result["label"].partition("; ")[2]
            figures[name] = Figure(name, kind, target, baseline, suri, ratio, again, note, machine)
        with (FIGURES / f"{preset}.csv").open("w", newline="") as file:
            writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
            writer.writerow(field.name for field in fields(Figure))
            writer.writerows(astuple(figures[name]) for name in sorted(figures))
    if failed:
        sys.exit(f"The page is not written, since these failed: {', '.join(failed)}")


def select(pattern: str) -> list[Figure]:
    """The figures that "PRESET:REGEX" names."""
    preset, expression = pattern.split(":", 1)
    figures = [figure for name, figure in load(preset).items() if re.fullmatch(expression, name)]
    if not figures:
        sys.exit(f"No recorded figure matches {pattern}")
    return figures


def number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.{2 + (value < 0.1)}f}"


def span(texts: list[str]) -> str:
    """Of texts in ascending order."""
    return texts[0] if texts[0] == texts[-1] else f"{texts[0]} to {texts[-1]}"


def duration(seconds: float) -> str:
    scale, unit = next((s, u) for s, u in [(1e9, "ns"), (1e6, "µs"), (1e3, "ms"), (1, "s")] if seconds * s < 999.5)
    return f"{seconds * scale:.3g} {unit}"


def ratio_cell(figures: list[Figure], runs: tuple[int, ...]) -> str:
    ratios = sorted((figure.ratios[i], figure.misses(figure.ratios[i])) for figure in figures for i in runs)
    return span([f"**{number(ratio)}**" if is_miss else number(ratio) for ratio, is_miss in ratios])


def target_cell(figures: list[Figure]) -> str:
    kinds = {figure.kind for figure in figures}
    if len(kinds) > 1:
        sys.exit(f"The row of {figures[0].name} mixes {' and '.join(sorted(kinds))}")
    kind = kinds.pop().replace("size", "amount")
    targets = sorted({figure.target for figure in figures} - {0})
    return f"{kind} {'≥' if kind == 'rate' else '≤'} {span([f'{t:g}' for t in targets])}" if targets else kind


def comparison_row(row: Spec) -> list[str]:
    figures = select(row["match"])
    judged = [figure for figure in figures if figure.target > 0]
    held = sum(not any(map(figure.misses, figure.ratios)) for figure in judged)
    has_one_time = len(figures) == 1 and figures[0].kind != "size"
    beside = row["beside"] + (f", {duration(figures[0].baseline)}" if has_one_time else "")
    runs = [ratio_cell(figures, (i,)) for i in range(RUNS)]
    return [row["work"], beside, target_cell(figures), *runs, f"{held} of {len(judged)}" if judged else ""]


def speedups(row: Spec) -> list[float]:
    return sorted(figure.speedup(ratio) for figure in select(row["match"]) for ratio in figure.ratios)


def headline_row(row: Spec) -> list[str]:
    return [row["work"], row["beside"], span([f"{number(speedup)}×" for speedup in speedups(row)])]


def sweep_rows(preset: str) -> list[list[str]]:
    rows = []
    for cliff in select(f"{preset}:.*/sweep/.*/cliff"):
        call = cliff.name.removesuffix("/cliff")
        sizes = [load(preset).get(f"{call}/1e{exponent}") for exponent in (0, 3, 6, 9)]
        cells = [f"{duration(size.suri)} ({number(size.ratio)})" if size else "" for size in sizes]
        rows.append([f"`{call.split('/')[-1]}`", *cells, ratio_cell([cliff], (0, 1))])
    return rows


def table(spec: Spec) -> str:
    if "sweep" in spec:
        head, rows = ["call", "1", "10³", "10⁶", "10⁹", "largest step"], sweep_rows(spec["sweep"])
    elif spec.get("headline"):
        head, rows = ["work", "beside", "suri's speed"], [headline_row(row) for row in spec["rows"]]
    elif "machines" in spec:
        head = ["figures", "device; processor; date"]
        rows = [
            [f"[{preset}.csv](figures/{preset}.csv)", machine]
            for preset in spec["machines"]
            for machine in sorted({figure.machine for figure in load(preset).values()})
        ]
    else:
        head = ["work", "baseline", "ratio", "run 1", "run 2", "cases that hold"]
        rows = [comparison_row(row) for row in spec["rows"]]
    return "".join(f"| {' | '.join(row)} |\n" for row in [head, ["---"] * len(head), *rows])


def chart(rows: list[Spec]) -> str:
    """A bar from the least speed-up of each row to the greatest, on a logarithmic axis."""
    ranges = [(row["work"].replace("`", ""), speedups(row)) for row in rows]
    least = min(1, *(values[0] for _, values in ranges))
    most = max(values[-1] for _, values in ranges)
    bottom = 40 + 22 * len(rows)

    def x(speedup: float) -> int:
        return round(420 + 340 * math.log(speedup / least) / math.log(most / least))

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="860" height="{bottom + 25}" font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="20">Speed over the best native way, from the least to the most of all cases and runs</text>',
    ]
    for tick in (tick for tick in (0.5, 1, 2, 5, 10, 20, 50) if least <= tick <= most):
        parts.append(f'<path d="M{x(tick)} 32V{bottom}" stroke="{"#333" if tick == 1 else "#ddd"}"/>')
        parts.append(f'<text x="{x(tick)}" y="{bottom + 16}" text-anchor="middle">{tick}×</text>')
    for i, (work, values) in enumerate(ranges):
        y, left, right = 38 + 22 * i, x(values[0]) - 2, x(values[-1]) + 2
        parts.append(f'<text x="405" y="{y + 12}" text-anchor="end">{escape(work)}</text>')
        parts.append(f'<rect x="{left}" y="{y}" width="{right - left}" height="15" fill="#2b6cb0"/>')
        parts.append(f'<text x="{right + 5}" y="{y + 12}">{span([number(value) for value in values])}</text>')
    return "\n".join([*parts, "</svg>\n"])


def generated() -> dict[Path, str]:
    tables = tomllib.loads((ROOT / "benchmarks/tables.toml").read_text())
    slot = re.compile(r"(<!-- table (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
    files = {page: slot.sub(lambda m: f"{m[1]}\n{table(tables[m[2]])}\n{m[3]}", page.read_text()) for page in PAGES}
    return files | {ROOT / "docs/speed.svg": chart(tables["headline"]["rows"])}


def main(command: str = "", *arguments: str) -> None:
    if command not in ("record", "write", "check"):
        sys.exit(__doc__)
    if command == "record":
        record(arguments[0], Path(arguments[1]), list(arguments[2:]))
    for path, text in generated().items():
        if command != "check":
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"{path.relative_to(ROOT)} differs from the recorded figures. Run scripts/benchmark_page.py write.")


if __name__ == "__main__":
    main(*sys.argv[1:])
