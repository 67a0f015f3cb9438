"""fuzz beside NNSmith, each on one core for the same time, and fuzz against its own targets. Linux only.

It needs two idle cores, and tvm, iree and torch-compile installed. NNSmith's reports are judged, minimized
and grouped by fuzz, off NNSmith's clock. A bug is real if the newest release passes its repro, or if it is
one of `corpus/bugs`, each of which was held against the spec.
"""

import argparse
import os
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue
from statistics import mean, median
from typing import TypeVar
from unittest.mock import patch

import contestants
from contestants import OLD, Run

from backends.host.targets import resolve
from corpus.files import BUGS
from corpus.finding import Finding
from fuzz.campaign.triage import Triage
from fuzz.findings.investigation import minimized
from fuzz.findings.titles import title
from fuzz.grouping.bugs import Bug
from fuzz.judging.judge import Judge
from fuzz.store.runs import read_run
from fuzz.store.saved import case_folders, load
from fuzz.strategies.generator import CaseGenerator
from fuzz.strategies.options import Options
from oracles.evaluate import Trace, make_trace

T = TypeVar("T")
FAULTS = ("slice_not_reversed", "argmax_of_expand", "computed_pads_reversed")
SLOW = ("tvm", "iree", "torch-compile")
CORES = sorted(os.sched_getaffinity(0))[:2]
TIMEOUT = 20
ROOT, EARLIER = Path(__file__).parents[1], "5f1fd0e"


def side_by_side(jobs: Iterable[Callable[[int], T]]) -> list[T]:
    """Each job is given a core that no other has."""
    free = SimpleQueue[int]()
    for core in CORES:
        free.put(core)

    def run(job: Callable[[int], T]) -> T:
        core = free.get()
        try:
            return job(core)
        finally:
            free.put(core)

    with ThreadPoolExecutor(len(CORES)) as pool:
        return list(pool.map(run, jobs))


def planted(*faults: str) -> dict[str, str]:
    return {"PYTHONPATH": str(ROOT / "tests" / "planted"), "PLANTED": ",".join(faults)}


def grouped(run: Run, judge: Judge, name: str = "NNSmith") -> Iterator[tuple[float, Finding]]:
    found: list[Finding] = []
    triage, statuses = Triage(judge, (), lambda: False, found.append), Counter[str]()
    for seconds, case in run.reports:
        verdict = judge(case) if case else None
        statuses[verdict.status if verdict else "undecided"] += 1
        if case and verdict and verdict.status == "failed":
            with patch("fuzz.campaign.triage.investigate"):
                triage.explain(case, verdict)
            yield from ((seconds, each) for each in found)
            found.clear()
    print(f"{name}'s reports, as the reference judges them: {dict(statuses)}")


def real(found: Iterable[tuple[float, Finding]], newest: Judge) -> list[float]:
    kept = [saved.stated.bug for saved in map(load, case_folders([BUGS / "onnxruntime"])) if saved.stated]
    return [
        seconds
        for seconds, each in found
        if newest(make_trace(each.case.graph, each.case.inputs)).status == "passed"
        or any(bug.covers(Bug.of(each)) for bug in kept)
    ]


def nodes(cases: Iterable[Trace | None]) -> list[int]:
    return [len(case.graph.operators()) for case in cases if case]


def race(out: Path, seconds: int, seed: int) -> None:
    ours, theirs = side_by_side(
        [
            lambda core: contestants.fuzz(
                out / "fuzz", [core], f"--backend={OLD} --time={seconds}s --seed={seed}"
            ),
            lambda core: contestants.nnsmith(out / "nnsmith", core, seconds, seed),
        ]
    )
    report, findings = read_run(out / "fuzz")
    source = CaseGenerator(Options.checked(), seed)
    sample = [source[index] for index in range(1000)]
    with Judge.open(resolve(OLD), TIMEOUT) as old, Judge.open(resolve("onnxruntime"), TIMEOUT) as newest:
        times = [entry.seconds for entry in report.findings]
        bugs = real(zip(times, findings), newest), real(grouped(theirs, old), newest)
        spans = []
        for case in sample:
            if len(spans) < 20 and (verdict := old(case)).status == "failed":
                began = time.monotonic()
                minimized(old, case, verdict)
                spans.append(time.monotonic() - began)
    print(f"\n| {OLD}, {seconds} s | fuzz | NNSmith |\n|---|--:|--:|")

    def row(name: str, values: Iterable[float], form: str = ".1f") -> None:
        print(f"| {name} | {' | '.join(format(each, form) for each in values)} |", flush=True)

    runs = ours, theirs
    row("cases a second", (each.rate for each in runs))
    row("nodes in a case, mean", map(mean, (nodes(sample), contestants.nnsmith_nodes(out / "nnsmith"))))
    row("CPU inside the compiler", (each.cpu_in_compiler / each.cpu for each in runs), ".0%")
    row("reports", (len(each.reports) for each in runs), "d")
    for share in (0.1, 0.2, 0.5, 1):
        row(
            f"real bugs by {share * seconds:.0f} s", (sum(t <= share * seconds for t in b) for b in bugs), "d"
        )
    row("nodes in a report, median", (median(nodes(c for _, c in e.reports) or [0]) for e in runs), "g")
    print(f"\nMinimizing takes {median(spans):.2f} s (median of {len(spans)}), at most {max(spans):.1f} s.")
    print(f"The worker's memory peaks at {ours.worker_memory / 1e6:.0f} MB.")


def fixed(out: Path, seconds: int, seed: int) -> None:
    """Bugs of the old release that the newest has fixed. Today's triage groups the reports of all three."""
    flags, earlier = f"--backend={OLD} --time={seconds}s --seed={seed}", out / "checkout"
    earlier.mkdir(parents=True)
    archive = subprocess.run(["git", "archive", EARLIER], cwd=ROOT, capture_output=True, check=True).stdout
    subprocess.run(["tar", "x"], cwd=earlier, input=archive, check=True)
    runs = side_by_side(
        [
            lambda core: contestants.fuzz(out / "today", [core], flags),
            lambda core: contestants.fuzz(out / EARLIER, [core], flags, {"PYTHONPATH": str(earlier)}),
            lambda core: contestants.nnsmith(out / "peer", core, seconds, seed),
        ]
    )
    rows = []
    with Judge.open(resolve(OLD), TIMEOUT) as old, Judge.open(resolve("onnxruntime"), TIMEOUT) as newest:
        for name, run in zip(("fuzz", f"fuzz at {EARLIER}", "NNSmith"), runs):
            found = [each for _, each in grouped(run, old, name) if not each.flaky]
            cured = [e for e in found if newest(make_trace(e.case.graph, e.case.inputs)).status == "passed"]
            print(*(f"  fixed: {title(each)}" for each in cured), sep="\n", flush=True)
            rows.append(f"| {name} | {run.rate:.1f} | {len(found)} | {len(cured)} |")
    print(f"\n| {OLD}, {seconds} s | cases a second | distinct bugs | fixed since |\n|---|--:|--:|--:|")
    print(*rows, sep="\n")


def faults(out: Path, seconds: int, seed: int) -> None:
    """A report shows a fault if it fails with that one alone, and passes without."""
    target, variables = resolve(OLD), planted(*FAULTS)
    print(f"\n| seconds to find, within {seconds} | {' | '.join(FAULTS)} |\n|---|--:|--:|--:|")
    with ExitStack() as stack:
        sound, *faulty = (
            stack.enter_context(Judge.open(replace(target, environment={**target.environment, **v}), TIMEOUT))
            for v in ({}, *map(planted, FAULTS))
        )
        for each in range(seed, seed + 3):
            flags, place = f"--backend={OLD} --time={seconds}s --seed={each}", out / f"planted-{each}"
            runs = side_by_side(
                [
                    lambda core, f=flags, p=place: contestants.fuzz(p / "fuzz", [core], f, variables),
                    lambda core, s=each, p=place: contestants.nnsmith(
                        p / "nnsmith", core, seconds, s, variables
                    ),
                ]
            )
            for name, run in zip(("fuzz", "NNSmith"), runs):
                right = [(t, case) for t, case in run.reports if case and sound(case).status == "passed"]
                firsts = [
                    next((f"{t:.0f}" for t, c in right if j(c).status == "failed"), "-") for j in faulty
                ]
                print(f"| {name}, seed {each} | {' | '.join(firsts)} |", flush=True)


def scaling(out: Path, seconds: int, seed: int) -> None:
    """On a few operators with no bug, as minimizing would else fill much of so short a run."""
    flags = f"--time={seconds}s --seed={seed} --ops=Add,Mul,Neg,Sigmoid,Concat --dtypes=float32"
    one, two = (contestants.fuzz(out / f"jobs-{count}", CORES[:count], flags) for count in (1, 2))
    start = median(contestants.first_case(out / "first") for _ in range(3))
    print(f"\nTwo jobs do {two.rate / one.rate:.2f} times the cases of one.")
    print(f"The first case starts after {start:.1f} s.")


def slow(out: Path, seconds: int, seed: int) -> None:
    runs = side_by_side(
        lambda core, name=name: contestants.fuzz(
            out / name, [core], f"--backend={name} --time={seconds}s --seed={seed}"
        )
        for name in SLOW
    )
    print(f"\n| {seconds} s | cases compared | CPU inside the compiler |\n|---|--:|--:|")
    for name, run in zip(SLOW, runs):
        print(f"| `{name}` | {run.cases} | {run.cpu_in_compiler / run.cpu:.0%} |")


def main() -> None:
    parts = {
        "race": (race, 1),
        "fixed": (fixed, 1),
        "faults": (faults, 0.1),
        "scaling": (scaling, 0.1),
        "slow": (slow, 1),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a new folder for the runs")
    parser.add_argument("--seconds", type=int, default=600, help="for a long run; a short one gets a tenth")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    if arguments.out.exists():
        parser.error(f"{arguments.out} exists")
    for function, share in map(parts.__getitem__, arguments.only):
        function(arguments.out.absolute(), round(arguments.seconds * share), arguments.seed)


if __name__ == "__main__":
    main()
