"""Hand out cases, pass on what each worker finds, and keep the books."""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

from corpus.errors import UserError
from corpus.report import Tally
from fuzz.campaign.messages import Broken, Done, Event, Found, Lost, Started, Task
from fuzz.campaign.pool import Pool
from fuzz.campaign.schedule import Schedule
from fuzz.ledger import Ledger
from reports.terminal import Terminal

_SAVE_EVERY = 5.0
_MOST_LOGGED = 50
_MOST_LOSSES = 8  # in a row, after which the workers are taken to be unable to run at all


class Coordinator:
    """`schedules` are by backend label. With a `budget` in seconds, the backends get equal shares of it."""

    def __init__(
        self,
        pool: Pool,
        ledger: Ledger,
        schedules: dict[str, Schedule],
        budget: float | None,
        terminal: Terminal,
    ) -> None:
        self._pool, self._ledger, self._schedules, self._terminal = pool, ledger, schedules, terminal
        self._report = ledger.report
        self._budget = budget or math.inf
        # The contract allows a tenth more, or 15 seconds. Some of that is kept for writing the report.
        self._grace = 0.75 * max(self._budget / 10, 15)
        self._tasks: dict[int, tuple[Task, float]] = {}
        self._told = [0] * pool.size
        self._generated = {
            label: self._report.backends.setdefault(label, Tally()).cases for label in schedules
        }
        self._losses = 0

    def run(self) -> None:
        saved, ending = -math.inf, math.inf
        with self._noting_signals():
            while True:
                seconds = self._ledger.seconds
                if (self._report.interrupted or seconds > self._budget + self._grace) and ending == math.inf:
                    self._pool.interrupt()
                    ending = seconds + 2.5
                if ending == math.inf and seconds < self._budget:
                    self._hand_out()
                if not self._tasks or seconds > ending:
                    break
                for worker, event in self._pool.events(0.2):
                    self._handle(worker, event)
                if seconds > saved + _SAVE_EVERY and self._report.cases:
                    self.checkpoint()
                    saved = seconds
                self._terminal.progress(self._report, seconds)

    @contextmanager
    def _noting_signals(self) -> Iterator[None]:
        def note(*_: object) -> None:
            self._report.interrupted = True

        previous = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    def checkpoint(self, final: bool = False) -> None:
        self._report.progress["schedules"] = {label: each.saved() for label, each in self._schedules.items()}
        self._ledger.save(final)

    def _hand_out(self) -> None:
        for worker in range(self._pool.size):
            labels = [label for label, schedule in self._schedules.items() if schedule.pending]
            if worker in self._tasks or not labels:
                continue
            label, bugs = min(labels, key=self._spent), self._ledger.bugs
            left = self._budget - self._ledger.seconds
            task = Task(
                label, self._schedules[label].take(), tuple(bugs[self._told[worker] :]), left, self._grace
            )
            self._told[worker] = len(bugs)
            self._tasks[worker] = task, time.monotonic()
            self._pool.submit(worker, task)

    def _spent(self, label: str) -> float:
        running = [
            time.monotonic() - since + 1 for task, since in self._tasks.values() if task.label == label
        ]
        return self._report.backends[label].seconds + sum(running)

    def _handle(self, worker: int, event: Event) -> None:
        match event:
            case Started(label, version):
                tally = self._report.backends.setdefault(label, Tally())
                if tally.version != version:
                    tally.version = version
                    self._terminal.started(label, version)
            case Found(label, finding, known):
                entry = self._ledger.add(finding, label)
                if entry and not finding.gap:
                    entry.known |= known
                    self._terminal.finding(entry, finding, self._ledger.out)
            case Done():
                self._losses = 0
                task, _ = self._tasks.pop(worker)
                self._schedules[task.label].finish(task.indices, event.left)
                self._count(event)
            case Lost():
                self._lose(worker)
            case Broken(message):
                raise UserError(message)

    def _lose(self, worker: int) -> None:
        """Its cases are not tried again, in case one of them is what killed it."""
        self._told[worker] = 0
        if worker in self._tasks:
            task, _ = self._tasks.pop(worker)
            self._schedules[task.label].finish(
                task.indices, task.indices if self._report.interrupted else range(0)
            )
            self._losses += 1
            if not self._report.interrupted:
                self._terminal.warn(
                    f"a worker died, and cases {task.indices.start} to {task.indices[-1]} with it"
                )
            if self._losses > _MOST_LOSSES * self._pool.size:
                raise UserError("the workers keep dying; is the machine out of memory?")

    def _count(self, done: Done) -> None:
        report = self._report
        for label, tally in done.tallies.items():
            report.backends.setdefault(label, Tally()).add(tally)
        for (label, id), times in done.hits.items():
            self._ledger.count(id, label, times)
        # Every backend gets the same cases, so the run has as many as the backend that is furthest on.
        self._generated[done.label] += done.generated
        more = max(self._generated[done.label] - report.cases, 0)
        report.add_generated(more, done.decided / max(done.generated, 1), done.operators)
        for text in done.errors:
            report.internal_errors += 1
            if report.internal_errors <= _MOST_LOGGED:
                self._ledger.log(text)
