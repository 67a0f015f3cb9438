"""A worker: it takes tasks, generates their cases, and says what it found."""

import time
import traceback
from collections.abc import Callable, Iterator, Sequence

import onnx

from backends.process import Stopped
from corpus.errors import UserError
from corpus.proto import from_model
from corpus.report import Tally
from corpus.schema import schema
from fuzz.campaign.hunter import Hunter
from fuzz.campaign.messages import Broken, Done, Event, Found, Plan, Started, Task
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
            each.done = done
            for bug in task.news:
                each.triage.learn(bug)
        try:
            for each in filter(None, (self._via, hunter)):
                if each.label not in self._started:
                    each.judge.session.start()
                    self._started.add(each.label)
                    yield Started(each.label, each.judge.session.version)
            step = len(task.indices) if hunter.packs else 1
            while done.left and not self._over(0):
                yield from self._batch(hunter, done.left[:step], done)
                done.left = done.left[step:]
        except Stopped:
            pass
        except UserError as error:
            yield Broken(str(error))
            return
        done.tallies.setdefault(task.label, Tally()).seconds += time.monotonic() - began
        yield done

    def _batch(self, hunter: Hunter, indices: range, done: Done) -> Iterator[Found]:
        """A fault of the fuzzer's own on one case is logged, and does not end a night's run."""
        tally = done.tallies.setdefault(hunter.label, Tally())
        before, cases = tally.cases, []
        try:
            cases = [self._source[index] for index in indices]
            passed_on = cases
            if self._via:
                yield from self._via.hunt(cases)
                passed_on = list(filter(None, (_rewritten(*each) for each in self._via.rewritten)))
                tally.unsupported += len(cases) - len(passed_on)
            yield from hunter.hunt(passed_on)
        except (Stopped, UserError):
            raise
        except Exception:
            done.errors.append(
                f"{hunter.label}, cases {indices.start} to {indices[-1]}\n{traceback.format_exc()}"
            )
            tally.undecided += max(len(indices) - (tally.cases - before), 0)
        finally:
            _describe(cases[: tally.cases - before], done)
            done.generated += tally.cases - before


def _rewritten(source: Trace, model: bytes) -> Trace | None:
    return Draft(from_model(onnx.load_from_string(model)), source.case.inputs).traced()


def _describe(cases: Sequence[Trace], done: Done) -> None:
    for case in cases:
        done.decided += case.case.decided
        for node in case.graph.nodes:
            if spec := schema(node.op, case.graph.opset):
                value = case.values[0].get(main_input(node, spec))
                done.operators.setdefault(node.op, set()).update([value.dtype.name] if value else ())
