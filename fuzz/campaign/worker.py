"""A worker: it takes tasks, generates their cases, and says what it found."""

import errno
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import onnx

from backends.process import Stopped
from corpus.errors import UserError
from corpus.proto import from_model
from corpus.report import Tally
from corpus.schema import schema
from fuzz.campaign.hunter import Hunter
from fuzz.campaign.messages import Broken, Done, Event, Found, Plan, Started, Task
from fuzz.campaign.replaying import replayed
from fuzz.cut import Draft
from fuzz.judge import Judge
from fuzz.strategies.source import Source
from fuzz.traits import main_input
from oracles.evaluate import Trace


class Worker:
    """`interrupted` says that the run must end at once."""

    def __init__(self, plan: Plan, interrupted: Callable[[], bool] = lambda: False) -> None:
        self._source = Source(plan.options, plan.seed)
        self._interrupted = interrupted
        self._deadline = self._grace = 0.0
        self._started: set[str] = set()
        targets = [*plan.targets, *filter(None, [plan.via])]
        judges = [Judge.open(target, plan.timeout, lambda: self._over(1)) for target in targets]
        baseline = Judge.open(plan.baseline, plan.timeout, lambda: self._over(1)) if plan.baseline else None
        self._baseline = baseline
        self._judges = [*judges, *filter(None, [baseline])]
        self._hunters = {
            judge.target.label: Hunter(
                judge,
                [other for other in judges if other is not judge],
                None if judge.target is plan.via else baseline,
                lambda: self._over(0.6),
                plan.pack and judge.target is not plan.via,
            )
            for judge in judges
        }
        self._via = self._hunters[plan.via.label] if plan.via else None

    def close(self) -> None:
        for judge in self._judges:
            judge.close()

    def _over(self, share_of_grace: float) -> bool:
        return time.monotonic() > self._deadline + share_of_grace * self._grace or self._interrupted()

    def work(self, task: Task) -> Iterator[Event]:
        """Ends with Done or Broken."""
        began = time.monotonic()
        self._deadline, self._grace = began + task.seconds, task.grace
        hunter, done = self._hunters[task.label], Done(task.label, task.indices)
        for each in self._hunters.values():
            for bug in task.news:
                each.triage.learn(bug)
        try:
            if self._baseline:  # so that a broken one is told at once, not at the first finding
                self._baseline.session.start()
            for each in filter(None, (self._via, hunter)):
                if each.label not in self._started:
                    each.judge.session.start()
                    self._started.add(each.label)
                    yield Started(each.label, each.judge.session.version)
            if task.replay:
                with _logging_faults(done, f"{task.label}, a saved case"):
                    yield from replayed(task.replay, hunter, self._baseline, done)
            yield from self._hunt(hunter, done)
        except Stopped:
            pass
        except UserError as error:
            yield Broken(str(error))
            return
        except OSError as error:
            yield Broken(f"cannot run {task.label}: {error}")
            return
        done.tallies.setdefault(task.label, Tally()).seconds += time.monotonic() - began
        yield done

    def _hunt(self, hunter: Hunter, done: Done) -> Iterator[Found]:
        """No case is both counted and left, or a resumed run would count it twice."""
        # Generating in one go keeps the processor's caches warm. A fault is logged at its case's turn.
        ahead: dict[int, Trace] = {}
        with suppress(Exception):
            ahead.update((index, self._source[index]) for index in done.left)
        while done.left and not self._over(0):
            indices, part = done.left if hunter.packs else done.left[:1], Done(done.label, range(0))
            for each in self._hunters.values():
                each.done = part
            try:
                yield from self._batch(hunter, indices, ahead, part)
            except Stopped:
                if not hunter.packs:
                    raise
                indices = indices[: part.generated]
            done.add(part)
            done.left = done.left[len(indices) :]

    def _batch(self, hunter: Hunter, indices: range, ahead: dict[int, Trace], done: Done) -> Iterator[Found]:
        tally, cases = done.tallies.setdefault(hunter.label, Tally()), []
        try:
            with _logging_faults(done, f"{hunter.label}, cases {indices.start} to {indices[-1]}"):
                cases = [ahead.get(index) or self._source[index] for index in indices]
                yield from _through(self._via, hunter, cases) if self._via else hunter.hunt(cases)
            if done.errors:
                tally.undecided += max(len(indices) - tally.cases, 0)
        finally:
            _describe(cases[: tally.cases], done)
            done.generated = tally.cases


@contextmanager
def _logging_faults(done: Done, subject: str) -> Iterator[None]:
    """A fault of the fuzzer's own on one case is logged, and does not end a night's run. A full disk does."""
    try:
        yield
    except (Stopped, UserError):
        raise
    except Exception as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            raise
        done.errors.append(f"{subject}\n{traceback.format_exc()}")


def _through(via: Hunter, hunter: Hunter, cases: Sequence[Trace]) -> Iterator[Found]:
    """Only what the rewriter got right goes on, so each finding is the fault of the stage that it names.

    For the second stage, a case that the first got wrong or folded to nothing is undecided.
    """
    first, second = (each.done.tallies.setdefault(each.label, Tally()) for each in (via, hunter))
    before = first.unsupported
    yield from via.hunt(cases)
    passed_on = list(filter(None, (_rewritten(*each) for each in via.rewritten)))
    refused = first.unsupported - before
    second.unsupported += refused
    second.undecided += len(cases) - len(passed_on) - refused
    name = via.judge.backend.name
    for found in hunter.hunt(passed_on):
        found.finding.notes["via"] = (
            f"The model was minimized from one that came out of {name} {via.judge.session.version}. That one "
            f"was valid and computed the same as its original, so {name} is not at fault."
        )
        yield found


def _rewritten(source: Trace, model: bytes) -> Trace | None:
    return Draft(from_model(onnx.load_from_string(model)), source.case.inputs).traced()


def _describe(cases: Sequence[Trace], done: Done) -> None:
    for case in cases:
        done.decided += case.case.decided
        for node in case.graph.nodes:
            if spec := schema(node.op, case.graph.opset):
                value = case.values[0].get(main_input(node, spec))
                done.operators.setdefault(node.op, set()).update([value.dtype.name] if value else ())
