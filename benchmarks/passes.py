"""The share of cases in which a pass fires, in a blind run and in one that aims at it.

Each argument is BACKEND:PASS. With --no-forms, no hand-written fusion is drawn, as for a pass that was
written after them.
"""

import argparse
import sys
import tempfile
from contextlib import redirect_stdout, suppress
from io import StringIO
from pathlib import Path

from corpus.report import Report, Tally
from fuzz.cli.app import app
from fuzz.strategies.registry import FUSIONS, LOW_BIT_FUSIONS

if "--no-forms" in sys.argv:  # here, because each worker imports this file with the same arguments
    FUSIONS.clear()
    LOW_BIT_FUSIONS.clear()


def tally(backend: str, *flags: str) -> Tally:
    with tempfile.TemporaryDirectory() as out, redirect_stdout(StringIO()):
        with suppress(SystemExit):
            app(["run", f"--backend={backend}", f"--out={out}", *flags])
        (only,) = Report.read(Path(out, "report.json")).backends.values()
    return only


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("aims", nargs="+", metavar="BACKEND:PASS")
    parser.add_argument("--cases", type=int, default=800)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--no-forms", action="store_true")
    arguments = parser.parse_args()
    flags = [f"--{name}={getattr(arguments, name)}" for name in ("cases", "seed", "jobs")]
    blind: dict[str, Tally] = {}
    print("| backend | pass | blind | aimed |\n|---|---|--:|--:|")
    for backend, name in (each.split(":") for each in arguments.aims):
        usual = blind[backend] = blind.get(backend) or tally(backend, *flags)
        aimed = tally(backend, f"--aim={name}", *flags)
        shares = usual.passes.get(name, 0) / usual.watched, aimed.passes[name] / aimed.cases
        print(f"| `{backend}` | {name} | {shares[0]:.1%} | {shares[1]:.0%} |", flush=True)


if __name__ == "__main__":
    main()
