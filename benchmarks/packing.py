"""What packing gains on one backend: cases that reach a comparison in a minute of CPU time. Linux only.

Default cases go through a campaign's own steering, packing and splitting. The bugs of corpus/bugs are known,
as in a nightly job, unless --cold is given. Gaps are learned during a warm-up, whose rate is shown apart.
A sample of the later cases then goes through as with --no-pack, with all that was learned.
A pack runs in one configuration and a lone case in each, so the gain is also given for each configuration.
The time is that of this process, the compiler, its control and their children. Restarts after a crash count.

Left out on both sides: the compiler's first start, generating, and what follows once a failing case or a
refused node has been singled out (minimizing, grouping, repros and blame). Minimizing still happens, off the
clock and for a few runs only, since steering learns from it.
"""

import argparse
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from clock import cpu_seconds

from backends.targets import resolve
from corpus.errors import UserError
from corpus.files import BUGS
from corpus.report import Tally
from fuzz.campaign.hunter import Hunter
from fuzz.judge import Judge
from fuzz.saved import load
from fuzz.strategies.options import Options
from fuzz.strategies.source import BLOCK, Source
from oracles.evaluate import Trace


class Bench:
    """`patience` is the number of runs that minimizing gets for each failure or gap."""

    def __init__(self, judge: Judge, patience: int) -> None:
        self._judge, self._patience = judge, patience
        self._hunter = Hunter(judge, (), None, lambda: judge.runs >= self._last_run, pack=True)
        self._last_run = self._runs_aside = 0
        self._seconds_aside = 0.0

    def _off_the_clock(self, function: Callable[..., Any]) -> Callable[..., Generator]:
        def wrapped(*arguments: Any) -> Generator:
            seconds, runs = cpu_seconds(), self._judge.runs
            self._last_run = runs + self._patience
            result = yield from function(*arguments)
            self._seconds_aside += cpu_seconds() - seconds
            self._runs_aside += self._judge.runs - runs
            return result

        return wrapped

    @contextmanager
    def _patched(self) -> Iterator[None]:
        hunter = self._hunter
        with (
            patch("fuzz.campaign.triage.investigate"),
            patch.object(hunter.triage, "explain", self._off_the_clock(hunter.triage.explain)),
            patch.object(hunter.refusals, "list_gap", self._off_the_clock(hunter.refusals.list_gap)),
        ):
            yield

    def learn_kept_bugs(self) -> None:
        for saved in map(load, BUGS.glob(f"{self._judge.backend.name}/*")):
            if saved.bug:
                self._hunter.triage.learn(saved.bug)

    def rate(self, name: str, cases: Sequence[Trace], packs: bool) -> float:
        hunter, step = self._hunter, BLOCK if packs else 1
        hunter.packs = packs
        tally = hunter.done.tallies[hunter.label] = Tally()
        self._seconds_aside, self._runs_aside = cpu_seconds(), self._judge.runs
        with self._patched():
            for start in range(0, len(cases), step):
                list(hunter.hunt(cases[start : start + step]))
        seconds, runs = cpu_seconds() - self._seconds_aside, self._judge.runs - self._runs_aside
        rate = 60 * (tally.passed + tally.failed) / seconds
        print(
            f"{name}: {tally.cases} cases ({tally.passed} passed, {tally.failed} "
            f"failed), {runs} compiles, {seconds:.1f} CPU seconds, {rate:.1f} compared a minute",
            flush=True,
        )
        return rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cold", action="store_true", help="start with no bug known")
    parser.add_argument("--warm-up", type=int, default=128, metavar="CASES")
    parser.add_argument("--cases", type=int, default=256)
    parser.add_argument("--every", type=int, default=4, metavar="N", help="run every Nth case alone")
    parser.add_argument("--patience", type=int, default=6, metavar="RUNS", help="for each minimizing")
    parser.add_argument("--timeout", type=float, default=20, metavar="SECONDS")
    arguments = parser.parse_args()
    source = Source(Options.checked(), arguments.seed)
    warm_up = [source[index] for index in range(arguments.warm_up)]
    cases = [source[arguments.warm_up + index] for index in range(arguments.cases)]
    try:
        with Judge.open(resolve(arguments.backend), arguments.timeout) as judge:
            for each in filter(None, (judge, judge.control)):
                each.session.start()
            print(f"{judge.target.label} {judge.session.version}", flush=True)
            bench = Bench(judge, arguments.patience)
            if not arguments.cold:
                bench.learn_kept_bugs()
            if warm_up:
                bench.rate("warm-up, packed", warm_up, True)
            packed = bench.rate("packed", cases, True)
            alone = bench.rate("alone", cases[:: arguments.every], False)
    except UserError as error:
        parser.error(str(error))
    if not alone:
        parser.error("no lone case was compared")
    gain = packed / alone
    each = gain / len(judge.target.configs)
    print(f"packing gives {gain:.1f} times the cases, or {each:.1f} times those in any one configuration")


if __name__ == "__main__":
    main()
