"""Workers as processes on this machine."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from typing import Any, Protocol

from backends.host.process import ONE_THREAD
from fuzz.campaign.messages import Event, Lost, Plan, Task
from fuzz.campaign.worker import Worker

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_PATIENCE = 3  # seconds for a worker to end by itself


class Pool(Protocol):
    """Workers are numbered from 0. Each has at most one task, which ends with Done, Broken or Lost."""

    size: int

    def ready(self, worker: int) -> bool:
        """Whether it can be given a task. On a cluster it may be waiting for a machine."""

    def submit(self, worker: int, task: Task) -> None: ...

    def events(self, timeout: float) -> Iterator[tuple[int, Event]]:
        """What has been said, within `timeout`. After Lost, the worker starts afresh."""

    def interrupt(self) -> None:
        """Have every worker end its task at once, keeping what it has found."""

    def close(self) -> None: ...


def _serve(plan: Plan, pipe: Connection) -> None:
    """Nothing arrives during a task but None, to interrupt it, or the end of the pipe if the parent died."""
    for number in SIGNALS:  # the coordinator decides what these mean
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with closing(Worker(plan, pipe.send, pipe.poll)) as worker, suppress(EOFError, ConnectionError):
        while task := pipe.recv():
            pipe.send(worker.work(task))


def _die_with_parent() -> None:
    """For a worker that is too deep in a case to look at its pipe."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    time.sleep(_PATIENCE)
    os._exit(1)


class LocalPool:
    def __init__(self, plan: Plan, size: int) -> None:
        os.environ.update(ONE_THREAD, PYTHONSAFEPATH="1")
        self.size, self._plan = size, plan
        self._workers = [self._spawn() for _ in range(size)]
        self._gone: set[int] = set()
        self._interrupted = False

    def _spawn(self) -> tuple[Any, Connection]:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(self._plan, theirs))
        # The worker inherits the mask, which holds signals back until it has its handlers.
        resource_tracker.ensure_running()  # which would clear the mask
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
        try:
            process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        theirs.close()
        return process, ours

    def _send(self, worker: int, task: Task | None) -> None:
        with suppress(ConnectionError):  # `events` reports a worker that has died
            self._workers[worker][1].send(task)

    def ready(self, worker: int) -> bool:
        return worker not in self._gone

    def submit(self, worker: int, task: Task) -> None:
        self._send(worker, task)

    def events(self, timeout: float) -> Iterator[tuple[int, Event]]:
        pipes = {pipe: index for index, (_, pipe) in enumerate(self._workers) if index not in self._gone}
        ready = wait(list(pipes), timeout)
        for pipe, index in pipes.items():
            if pipe in ready:
                try:
                    event = pipe.recv()
                except (EOFError, OSError):
                    event = Lost()
                    self._replace(index)
                yield index, event

    def _replace(self, worker: int) -> None:
        self._workers[worker][0].join()
        if self._interrupted:
            self._gone.add(worker)
        else:
            self._workers[worker][1].close()
            self._workers[worker] = self._spawn()

    def interrupt(self) -> None:
        self._interrupted = True
        for worker in range(self.size):
            self._send(worker, None)

    def close(self) -> None:
        for _, pipe in self._workers:
            pipe.close()
        deadline = time.monotonic() + _PATIENCE
        for process, _ in self._workers:
            process.join(max(deadline - time.monotonic(), 0))
            process.kill()
            process.join()
