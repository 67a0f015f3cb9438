"""Print docs/reference/support.md from the reports of some runs: python benchmarks/support.py RUN..."""

import sys
from pathlib import Path

from corpus.report import Report, Tally
from fuzz.strategies.registry import STRATEGIES

_HEAD = """# Operator by backend

This table shows what one run of up to ten minutes on each backend saw of each operator.
`python benchmarks/support.py RUN...` makes it from the reports of such runs.

| mark | meaning |
|---|---|
| ok | Cases with it passed, and none was refused. |
| part | Some types or forms passed, and others were refused. |
| no | Every form that was tried was refused, by the compiler or by our translation to PyTorch. |
| ! | It is part of a finding. |
| blank | It was not reached, as happens on the slow compilers. |
"""


def _mark(counts: dict[str, int]) -> str:
    passed, refused = counts.get("passed"), counts.get("unsupported")
    word = "part" if passed and refused else "ok" if passed else "no" if refused else ""
    return f"{word} !".strip() if counts.get("failed") else word


def main() -> None:
    tallies: dict[str, Tally] = {}
    for folder in sys.argv[1:]:
        for label, tally in Report.read(Path(folder) / "report.json").backends.items():
            tallies.setdefault(label, Tally(tally.version)).add(tally)
    print(_HEAD)
    print("| operator |", *(f"{label} |" for label in tallies))
    print("|---" * (len(tallies) + 1) + "|")
    print("| version |", *(f"{tally.version} |" for tally in tallies.values()))
    for op in sorted(STRATEGIES):
        print(f"| {op} |", *(f"{_mark(tally.operators.get(op, {}))} |" for tally in tallies.values()))


if __name__ == "__main__":
    main()
