"""Hand out cases, pass on what each worker finds, and keep the books."""

import errno
import math
import os
import signal
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from corpus.errors import UserError
from corpus.finding import Finding
from corpus.report import Tally
from fuzz.campaign.aiming import Breeder
from fuzz.campaign.messages import Broken, Done, Event, Found, Lost, Replayed, Started, Task
from fuzz.campaign.pool import SIGNALS, Pool
from fuzz.campaign.schedule import Schedule
from fuzz.graphs.cut import Draft
from fuzz.grouping.bugs import Bug
from fuzz.known.review import Replay, Review
from fuzz.store.ledger import Ledger
from reports.terminal import Terminal
from reports.wording import counted

_SAVE_EVERY = 1.0  # seconds of work that kill -9 can cost
_MOST_LOGGED = 50
_MOST_LOSSES = 8  # in a row, after which the workers are taken to be unable to run at all
_MOST_IDLE = 300.0  # seconds without any worker


def _example(finding: Finding) -> Draft | None:
    case = finding.identity.case
    return None if finding.is_program else Draft(case.graph, case.inputs)


class Coordinator:
    """`schedules` and `replays` are by backend label, and the backends get equal shares of `budget` seconds.

    `earlier` has the findings of a run that is being resumed. An aimed run has `breeders`.
    """

    def __init__(
        self,
        ledger: Ledger,
        review: Review,
        schedules: Mapping[str, Schedule],
        replays: Mapping[str, Iterable[Replay]],
        budget: float | None,
        terminal: Terminal,
        earlier: Sequence[Finding] = (),
        breeders: Mapping[str, Breeder] | None = None,
    ) -> None:
        self._breeders = breeders or {}
        self._ledger, self._review, self._schedules, self._terminal = ledger, review, schedules, terminal
        self._report = ledger.report
        self._replays = {label: deque(each) for label, each in replays.items()}
        self._budget = budget or math.inf
        # The contract allows a tenth more, or 15 seconds. Some of that is kept for writing the report.
        self._grace = 0.75 * max(self._budget / 10, 15)
        self._tasks: dict[int, tuple[Task, float]] = {}
        self._news: list[tuple[str, Bug, Draft | None]] = [
            (each.id, Bug.of(each), _example(each)) for each in earlier
        ]
        self._told: dict[int, int] = {}  # how much of the news each worker has had
        self._generated = {
            label: self._report.backends.setdefault(label, Tally()).cases for label in schedules
        }
        self._losses = 0
        self._retried: set[tuple[str, int]] = set()
        self._next_save = math.inf  # an earlier run's report stays in place until a backend has started

    @contextmanager
    def noting_signals(self) -> Iterator[None]:
        def note(*_: object) -> None:
            self._report.interrupted = True

        # A signal that is ignored, as under nohup, stays so.
        heeded = [number for number in SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
        previous = {number: signal.signal(number, note) for number in heeded}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    def run(self, pool: Pool) -> None:
        try:
            self._run(pool)
        finally:
            self._note_progress()

    def _run(self, pool: Pool) -> None:
        ending, busy = math.inf, self._ledger.seconds
        while True:
            seconds = self._ledger.seconds
            if (self._report.interrupted or seconds > self._budget + self._grace) and ending == math.inf:
                pool.interrupt()
                ending = seconds + 2.5
            going = ending == math.inf and seconds < self._budget
            if going:
                self._hand_out(pool)
            if seconds > ending or not (self._tasks or (going and self._pending())):
                break
            busy = seconds if self._tasks else busy
            if seconds > busy + _MOST_IDLE:
                raise UserError(f"no worker could be started within {_MOST_IDLE:.0f} seconds")
            for worker, event in pool.events(0.2):
                self._handle(worker, event)
            if self._losses > _MOST_LOSSES * pool.size:
                raise UserError("the workers keep dying; is the machine out of memory?")
            if seconds > self._next_save:
                self.checkpoint()
            self._terminal.progress(self._report, seconds)
        if left := sum(map(len, self._replays.values())):
            self._report.warnings.append(
                f"The run ended before it had replayed {counted(left, 'saved case')}."
            )

    def _note_progress(self) -> None:
        self._report.progress.schedules = {label: each.saved() for label, each in self._schedules.items()}

    def checkpoint(self) -> None:
        before = self._ledger.seconds
        self._note_progress()
        self._ledger.save()
        self._next_save = before + max(_SAVE_EVERY, 50 * (self._ledger.seconds - before))

    def _pending(self) -> list[str]:
        """A backend gets no new case until its replays are over, which tell the workers what is known."""
        replaying = {task.label for task, _ in self._tasks.values() if task.replay}
        if replaying - self._schedules.keys():  # a rewriter, which all cases pass through
            replaying = set(self._schedules)
        waiting = replaying | {label for label, each in self._breeders.items() if not each.is_ready}
        return [label for label, each in self._replays.items() if each] or [
            label for label, each in self._schedules.items() if each.pending and label not in waiting
        ]

    def _hand_out(self, pool: Pool) -> None:
        for worker in range(pool.size):
            if worker in self._tasks or not pool.ready(worker) or not (labels := self._pending()):
                continue
            label, bugs = min(labels, key=self._spent), self._news
            replay = self._replays[label].popleft() if self._replays.get(label) else None
            indices = range(0) if replay else self._schedules[label].take()
            news, left = tuple(bugs[self._told.get(worker, 0) :]), self._budget - self._ledger.seconds
            parents = self._breeders[label].parents(indices) if label in self._breeders else {}
            task = Task(label, indices, news, left, self._grace, replay, parents)
            self._told[worker] = len(bugs)
            self._tasks[worker] = task, time.monotonic()
            pool.submit(worker, task)

    def _spent(self, label: str) -> float:
        running = [
            time.monotonic() - since + 1 for task, since in self._tasks.values() if task.label == label
        ]
        return self._report.backends.get(label, Tally()).seconds + sum(running)

    def _handle(self, worker: int, event: Event) -> None:
        match event:
            case Started(label, version):
                self._started(label, version)
            case Found():
                self._file(event)
            case Replayed():
                self._review.passed(event.label, event.id, event.backend, event.found_in, self._report)
            case Done():
                self._losses = 0
                task, _ = self._tasks.pop(worker)
                if not task.replay:
                    self._schedules[task.label].finish(task.indices, event.left)
                if task.label in self._breeders:
                    self._breeders[task.label].keep(event.fired)
                self._count(event)
            case Lost():
                self._lose(worker)
            case Broken(message):
                raise UserError(message)

    def _started(self, label: str, version: str) -> None:
        tally = self._report.backends.setdefault(label, Tally())
        if tally.version != version:
            if tally.version != Tally().version:
                self._terminal.warn(f"{label} is {version} here, and was {tally.version} earlier in this run")
            tally.version = version
            self._terminal.started(label, version)
        if self._next_save == math.inf:
            self.checkpoint()

    def _file(self, found: Found) -> None:
        label, finding = found.label, found.finding
        if os.strerror(errno.ENOSPC) in finding.failure.message + finding.failure.log:
            raise UserError(f"{label} found the disk full; make room, then carry on with --resume")
        if found.in_baseline:  # on disk first, or a kill just after the folder is written would make it new
            self._report.progress.baseline.append(finding.id)
            self.checkpoint()
        added = self._ledger.add(finding, label)
        entry = self._ledger.entry(finding.id)
        if entry and not finding.gap:
            entry.known |= bool(added) and found.in_baseline
            example = _example(finding) if found.replayed else None
            self._news.append((entry.id, Bug.of(finding), example))
            if finding.id not in entry.repeats:  # an accepted error must not make a crash known
                self._review.match(entry, finding)
            self._review.judge(entry, label, self._report)
            if added:
                self._terminal.finding(entry, finding, self._ledger.out)

    def _lose(self, worker: int) -> None:
        """Its cases are tried only once more, in case one of them is what killed it."""
        self._told.pop(worker, None)
        self._losses += 1
        if worker not in self._tasks:
            return
        task, _ = self._tasks.pop(worker)
        key = task.label, id(task.replay) if task.replay else task.indices.start
        again = self._report.interrupted or key not in self._retried
        self._retried.add(key)
        if not task.replay:
            self._schedules[task.label].finish(task.indices, task.indices if again else range(0))
            self._report.lost += 0 if again else len(task.indices)
        elif again:
            self._replays[task.label].append(task.replay)
        if not self._report.interrupted:
            cases = "a saved case" if task.replay else f"cases {task.indices.start} to {task.indices[-1]}"
            self._terminal.warn(f"a worker died on {cases}: {'trying again' if again else 'given up'}")

    def _count(self, done: Done) -> None:
        report = self._report
        for label, tally in done.tallies.items():
            report.backends.setdefault(label, Tally()).add(tally)
        for (label, id), times in done.hits.items():
            self._ledger.count(id, label, times)
            if (entry := self._ledger.entry(id)) and not entry.path.startswith("gaps/"):
                self._review.judge(entry, label, report)
        if done.generated:
            # Every backend gets the same cases, so the run has as many as the backend that is furthest on.
            self._generated[done.label] += done.generated
            more = max(self._generated[done.label] - report.cases, 0)
            report.add_generated(more, done.decided / done.generated, done.operators)
        report.warnings = list(dict.fromkeys(report.warnings + done.warnings))
        for text in done.errors:
            report.internal_errors += 1
            if report.internal_errors <= _MOST_LOGGED:
                self._ledger.log(text)
