"""What packing gains on one backend: cases that reach a comparison in a minute. It needs a core to itself.

Default cases go through a campaign's own steering, packing and splitting, and the same cases as with
--no-pack. The two sides take turns block by block, so that a change in the machine's speed meets both.
Each starts from what it has learned in the same warm-up. The bugs of corpus/bugs are known, as in a nightly
job, unless --cold is given.
A pack runs in one configuration and a lone case in each, so the gain is also given for each configuration.
The time is by the wall clock, so hangs and restarts after a crash count in full.

Left out on both sides: the compiler's first start, generating, and what follows once a failing case or a
refused node has been singled out (minimizing, grouping, repros and blame). Minimizing still happens, off the
clock and for a few runs only, since steering learns from it.
"""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from backends.host.targets import resolve
from corpus.errors import UserError
from corpus.files import BUGS
from corpus.report import Tally
from fuzz.campaign.hunter import Hunter
from fuzz.judging.judge import Judge
from fuzz.store.saved import load
from fuzz.strategies.generator import BLOCK, CaseGenerator
from fuzz.strategies.options import Options
from oracles.evaluate import Trace


class Bench:
    """One side. `patience` is the number of runs that minimizing gets for each failure or gap."""

    def __init__(self, judge: Judge, patience: int) -> None:
        self._judge, self._patience = judge, patience
        self._hunter = Hunter(judge, (), None, lambda: judge.runs >= self._last_run, True, lambda event: None)
        self._last_run = self._runs = 0
        self._seconds = 0.0

    def _off_the_clock(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def wrapped(*arguments: Any) -> Any:
            seconds, runs = time.monotonic(), self._judge.runs
            self._last_run = runs + self._patience
            result = function(*arguments)
            self._seconds -= time.monotonic() - seconds
            self._runs -= self._judge.runs - runs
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
            if saved.stated:
                self._hunter.triage.learn(*saved.stated)

    def hunt(self, cases: Sequence[Trace]) -> None:
        step = BLOCK if self._hunter.packs else 1
        seconds, runs = time.monotonic(), self._judge.runs
        with self._patched():
            for start in range(0, len(cases), step):
                self._hunter.hunt(cases[start : start + step])
        self._seconds += time.monotonic() - seconds
        self._runs += self._judge.runs - runs

    def reset(self, packs: bool) -> None:
        self._hunter.packs, self._seconds, self._runs = packs, 0.0, 0
        self._hunter.done.tallies[self._hunter.label] = Tally()

    def rate(self, name: str) -> float:
        tally = self._hunter.done.tallies[self._hunter.label]
        rate = 60 * (tally.passed + tally.failed) / self._seconds
        print(
            f"{name}: {tally.cases} cases ({tally.passed} passed, {tally.failed} failed), "
            f"{self._runs} compiles, {self._seconds:.1f} seconds, {rate:.1f} compared a minute"
        )
        return rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cold", action="store_true", help="start with no bug known")
    parser.add_argument("--warm-up", type=int, default=96, metavar="CASES")
    parser.add_argument("--cases", type=int, default=256)
    parser.add_argument("--patience", type=int, default=4, metavar="RUNS", help="for each minimizing")
    parser.add_argument("--timeout", type=float, default=40, metavar="SECONDS")
    arguments = parser.parse_args()
    source = CaseGenerator(Options.checked(), arguments.seed)
    warm_up = [source[index] for index in range(arguments.warm_up)]
    cases = [source[arguments.warm_up + index] for index in range(arguments.cases)]
    try:
        with Judge.open(resolve(arguments.backend), arguments.timeout) as judge:
            for each in filter(None, (judge, judge.control)):
                each.session.start()
            print(f"{judge.target.label} {judge.session.version}", flush=True)
            sides = [Bench(judge, arguments.patience) for _ in range(2)]
            for side, packs in zip(sides, (True, False)):
                if not arguments.cold:
                    side.learn_kept_bugs()
                side.hunt(warm_up)
                side.reset(packs)
            for start in range(0, len(cases), BLOCK):
                for side in sides:
                    side.hunt(cases[start : start + BLOCK])
            packed, alone = map(Bench.rate, sides, ("packed", "alone"))
    except UserError as error:
        parser.error(str(error))
    if not alone:
        parser.error("no lone case was compared")
    gain = packed / alone
    each = gain / len(judge.target.configs)
    print(f"packing gives {gain:.1f} times the cases, or {each:.1f} times those in any one configuration")


if __name__ == "__main__":
    main()
