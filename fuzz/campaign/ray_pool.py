"""Workers as actors on a Ray cluster. Each node needs fuzz and the backends installed, and no shared disk."""

import logging
import os
import site
import tempfile
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, chdir, suppress
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from backends.host.process import ONE_THREAD
from backends.host.targets import Target, resolve
from corpus.errors import UserError
from fuzz.campaign.messages import Broken, Done, Event, Lost, Plan, Task
from fuzz.campaign.worker import Worker

_PACKAGES = Path(__file__).parents[2]


class _Actor:
    def __init__(self) -> None:
        self._interrupted = threading.Event()
        self._events = SimpleQueue[Event | None]()

    def start(self, plan: Plan, environment: Mapping[str, str]) -> Broken | None:
        os.environ.update(environment)
        try:
            via, baseline = (each and _on_this_node(each) for each in (plan.via, plan.baseline))
            plan = replace(plan, targets=tuple(map(_on_this_node, plan.targets)), via=via, baseline=baseline)
        except UserError as error:
            return Broken(f"on the Ray node {os.uname().nodename}: {error}")
        self._worker = Worker(plan, self._events.put, self._interrupted.is_set)
        return None

    def work(self, task: Task) -> Iterator[Event]:
        """The work runs in a thread, so that each finding reaches the coordinator as soon as it is made."""
        with ThreadPoolExecutor(1) as thread:
            last = thread.submit(self._worker.work, task)
            last.add_done_callback(lambda _: self._events.put(None))
            while event := self._events.get():
                yield event
        yield last.result()

    def interrupt(self) -> None:
        self._interrupted.set()


def _on_this_node(target: Target) -> Target:
    here = resolve(target.spec)
    program = (target.backend.program or "").upper()
    found = {program: here.environment[program]} if program else {}
    return replace(target, python=here.python, environment={**target.environment, **found})


def loopback_environment(home: Path) -> dict[str, str]:
    """For starting Ray so that it neither listens beyond this machine nor calls out of it.

    Even with usage statistics off, Ray asks the cloud providers' metadata addresses where it is running,
    unless it finds a cluster file in the home folder.
    """
    (home / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
    return {
        "HOME": str(home),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
    }


class RayPool:
    """A worker whose node is lost is asked for again, and stays idle while the cluster has no room for it."""

    def __init__(self, plan: Plan, address: str, size: int | None) -> None:
        self._plan, self._cleanup = plan, ExitStack()
        self._environment: dict[str, str] = {}
        self._ray = ray = self._connect(address, size)
        self.size = size or max(int(ray.cluster_resources().get("CPU", 0)), 1)
        self._class = ray.remote(num_cpus=1, max_concurrency=2, scheduling_strategy="SPREAD")(_Actor)
        self._actors: dict[int, Any] = {}
        self._starting: dict[Any, int] = {}
        self._working: dict[Any, int] = {}
        for worker in range(self.size):
            self._spawn(worker)

    def _connect(self, address: str, size: int | None) -> Any:
        options: dict[str, Any] = {}
        os.environ.update(ONE_THREAD, RAY_USAGE_STATS_ENABLED="0")
        if address == "local":
            folder = Path(
                self._cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            )
            self._environment = {"HOME": str(Path.home())}
            if paths := os.environ.get("PYTHONPATH"):
                os.environ["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, paths.split(os.pathsep)))
            os.environ.update(loopback_environment(folder))
            options = {"num_cpus": size, "include_dashboard": False, "_temp_dir": str(folder)}
            options["object_store_memory"] = 200 << 20
        import ray  # only now, since it reads the environment when it is imported

        try:
            # Ray puts this folder first on every worker's path, where a user's backends/ would hide ours.
            with chdir(_PACKAGES):
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
        except (OSError, ValueError, RuntimeError) as error:
            self._cleanup.close()
            raise UserError(f"cannot use the Ray cluster at {address}: {str(error).strip()[:300]}") from error
        finally:
            os.environ.update(self._environment)
        self._cleanup.callback(ray.shutdown)
        return ray

    def _spawn(self, worker: int) -> None:
        actor = self._actors[worker] = self._class.remote()
        self._starting[actor.start.remote(self._plan, self._environment)] = worker

    def ready(self, worker: int) -> bool:
        return worker not in self._starting.values()

    def submit(self, worker: int, task: Task) -> None:
        self._working[self._actors[worker].work.remote(task)] = worker

    def events(self, timeout: float) -> Iterator[tuple[int, Event]]:
        ray, waiting = self._ray, [*self._starting, *self._working]
        ray.wait(waiting, timeout=timeout)
        for each in ray.wait(waiting, num_returns=len(waiting), timeout=0)[0] if waiting else ():
            starting = each in self._starting
            worker = self._starting.pop(each) if starting else self._working[each]
            event = self._receive(each, starting)
            if not starting and isinstance(event, Done | Broken | Lost):
                del self._working[each]
            if isinstance(event, Lost):
                ray.kill(self._actors[worker])
                self._spawn(worker)
            if event:
                yield worker, event

    def _receive(self, pending: Any, starting: bool) -> Event | None:
        errors = self._ray.exceptions
        try:
            event: Event | None = self._ray.get(pending if starting else next(pending))
        except (errors.RayError, StopIteration) as error:
            if starting and (
                isinstance(error, errors.RayTaskError) or getattr(error, "actor_init_failed", False)
            ):
                cause = str(error).strip().splitlines()[-1]
                return Broken(
                    f"a Ray worker cannot start: {cause}\nTo fix it: install this fuzz on every node"
                )
            return Lost()
        return event

    def interrupt(self) -> None:
        for worker in self._working.values():
            self._actors[worker].interrupt.remote()

    def close(self) -> None:
        with suppress(self._ray.exceptions.RayError):
            for actor in self._actors.values():
                self._ray.kill(actor)
        self._cleanup.close()
