"""A worker: it takes tasks, generates their cases, and says what it found."""

import gc
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import onnx

from backends.host.process import Stopped
from corpus.errors import UserError
from corpus.program import PYTORCH, Program
from corpus.proto import from_model
from fuzz.campaign.hunter import Hunter
from fuzz.campaign.messages import Broken, Done, Event, Plan, Started, Task
from fuzz.campaign.program_hunter import ProgramHunter
from fuzz.campaign.replaying import replay_case
from fuzz.graphs.cut import Draft
from fuzz.graphs.queries import typed_operators
from fuzz.grouping.bugs import Bug
from fuzz.judging.judge import Judge
from fuzz.judging.program_judge import ProgramJudge
from fuzz.strategies.generator import CaseGenerator
from oracles.evaluate import Trace


class Worker:
    """`tell` sends an event to the coordinator, and `interrupted` says that the run must end at once."""

    def __init__(self, plan: Plan, tell: Callable[[Event], None], interrupted: Callable[[], bool]) -> None:
        gc.set_threshold(50_000)  # cases and candidates are many short-lived objects, with few cycles
        self._generators = {
            e.label: CaseGenerator(plan.options_for(e.label), plan.seed, plan.like, plan.aim)
            for e in plan.targets
        }
        self._tell, self._interrupted = tell, interrupted
        self._deadline = self._grace = 0.0
        self._started: set[str] = set()
        targets = [*plan.targets, *filter(None, [plan.via])]
        judges = [Judge.open(target, plan.timeout, lambda: self._over(1)) for target in targets]
        baseline = Judge.open(plan.baseline, plan.timeout, lambda: self._over(1)) if plan.baseline else None
        self._baseline = baseline
        self._judges: list[Judge | ProgramJudge] = [*judges, *filter(None, [baseline])]
        self._hunters = {
            judge.target.label: Hunter(
                judge,
                [other for other in judges if other is not judge],
                None if judge.target is plan.via else baseline,
                lambda: self._over(0.6),
                plan.pack and judge.target is not plan.via,
                tell,
                bool(plan.aim),
                any_opset=not (plan.options.opset or plan.like),
            )
            for judge in judges
        }
        self._via = self._hunters[plan.via.label] if plan.via else None
        self._plan, self._program_hunters = plan, dict[str, ProgramHunter]()
        self._news: list[tuple[str, Bug, Draft | None]] = []

    def close(self) -> None:
        for judge in self._judges:
            judge.close()

    def _over(self, share_of_grace: float) -> bool:
        return time.monotonic() > self._deadline + share_of_grace * self._grace or self._interrupted()

    def work(self, task: Task) -> Done | Broken:
        began = time.monotonic()
        self._deadline, self._grace = began + task.seconds, task.grace
        done = Done(task.label, task.indices)
        for each in self._hunters.values():
            for news in task.news:
                each.triage.learn(*news)
        self._news += task.news
        try:
            (self._work_on_programs if self._is_for_programs(task) else self._work_on_graphs)(task, done)
        except Stopped:
            pass
        except UserError as error:
            return Broken(str(error))
        except OSError as error:
            return Broken(f"cannot run {task.label}: {error}")
        done.tally(task.label).seconds += time.monotonic() - began
        return done

    def _work_on_graphs(self, task: Task, done: Done) -> None:
        hunter = self._hunters[task.label]
        if self._baseline:  # so that a broken one is told at once, not at the first finding
            self._baseline.session.start()
        for each in filter(None, (self._via, hunter)):
            if each.label not in self._started:
                each.judge.session.start()
                self._started.add(each.label)
                self._tell(Started(each.label, each.judge.session.version))
        if task.replay:
            with done.logging_faults(f"{task.label}, a saved case"):
                hunter.done = done
                replay_case(task.replay, hunter)
        self._hunt(hunter, task, done)

    def _is_for_programs(self, task: Task) -> bool:
        if task.replay:
            return isinstance(task.replay.draft, Program)
        return self._plan.language(task.label, task.indices.start) == PYTORCH

    def _program_hunter(self, label: str) -> ProgramHunter:
        """Made on first use, since a run may have saved programs although it generates none."""
        if label not in self._program_hunters:
            plan, stop = self._plan, partial(self._over, 1)
            judge = ProgramJudge(self._hunters[label].judge.target, plan.timeout, stop)
            has_baseline = plan.baseline and plan.baseline.backend.programs
            baseline = (
                ProgramJudge(plan.baseline, plan.timeout, stop) if plan.baseline and has_baseline else None
            )
            self._judges += filter(None, [judge, baseline])
            options = plan.program_options
            self._program_hunters[label] = ProgramHunter(
                judge, baseline, options, plan.seed, partial(self._over, 0.6), self._tell
            )
        return self._program_hunters[label]

    def _work_on_programs(self, task: Task, done: Done) -> None:
        hunter = self._program_hunter(task.label)
        for id, bug, _ in self._news:
            hunter.learn(id, bug)
        hunter.judge.session.start()
        self._tell(Started(task.label, hunter.judge.session.version))
        if task.replay:
            with done.logging_faults(f"{task.label}, a saved program"):
                hunter.replay(task.replay, done)
        while done.left and not self._over(0):
            counted = done.generated
            with done.logging_faults(f"{task.label}, program {done.left[0]}"):
                hunter.hunt(done.left[0], done, self._plan.aim, task.parents.get(done.left[0], ()))
            if done.generated == counted:  # the fuzzer itself failed on it
                done.tally(task.label).undecided += 1
                done.generated += 1
            done.left = done.left[1:]

    def _hunt(self, hunter: Hunter, task: Task, done: Done) -> None:
        """No case is both counted and left, or a resumed run would count it twice."""
        # Generating in one go keeps the processor's caches warm. A fault is logged at its case's turn.
        ahead: dict[int, Trace] = {}
        with suppress(Exception):
            generator = self._generators[hunter.label]
            ahead.update(
                (index, generator[index])
                for index in done.left
                if not (task.parents or generator.is_large(index))
            )
        while done.left and not self._over(0):
            indices, part = done.left if hunter.packs else done.left[:1], Done(done.label, range(0))
            for each in self._hunters.values():
                each.done = part
            try:
                self._batch(hunter, task, indices, ahead, part)
            except Stopped:
                if not hunter.packs:
                    raise
                indices = indices[: part.generated]
            done.add(part)
            done.left = done.left[len(indices) :]

    def _aimed(self, hunter: Hunter, parent: Sequence[int], index: int, done: Done) -> Trace:
        """The case is watched as it was generated, so that what is kept depends on no worker's state."""
        trace, lineage = self._generators[hunter.label].descendant(parent, index)
        if hunter.watcher(trace).get(self._plan.aim):
            done.fired.append(lineage)
        return trace

    def _batch(self, hunter: Hunter, task: Task, indices: range, ahead: dict[int, Trace], done: Done) -> None:
        tally, traces = hunter.tally, []
        hunter.watcher.forget()
        try:
            with done.logging_faults(f"{hunter.label}, cases {indices.start} to {indices[-1]}"):
                if task.parents:
                    traces = [self._aimed(hunter, task.parents[index], index, done) for index in indices]
                else:
                    traces = [ahead.get(index) or self._generators[hunter.label][index] for index in indices]
                hunter.hunt(_through(self._via, hunter, traces) if self._via else traces)
            if done.errors:
                tally.undecided += max(len(indices) - tally.cases, 0)
        finally:
            _describe(traces[: tally.cases], done)
            done.generated = tally.cases


def _through(via: Hunter, hunter: Hunter, traces: Sequence[Trace]) -> list[Trace]:
    """The cases that the rewriter got right, as it rewrote them. So each finding names the stage at fault.

    For the second stage, a case that the first got wrong or folded to nothing is undecided.
    """
    via.watcher.forget()
    via.hunt(traces)
    drafts = (
        Draft(from_model(onnx.load_from_string(model)), each.case.inputs) for each, model in via.rewritten
    )
    passed_on = list(filter(None, (draft.traced() for draft in drafts)))
    hunter.tally.unsupported += via.tally.unsupported
    hunter.tally.undecided += len(traces) - len(passed_on) - via.tally.unsupported
    name = via.judge.backend.name
    hunter.notes["via"] = (
        f"The model was minimized from one that came out of {name} {via.judge.session.version}. That one "
        f"was valid and computed the same as its original, so {name} is not at fault."
    )
    return passed_on


def _describe(traces: Sequence[Trace], done: Done) -> None:
    for trace in traces:
        done.decided += trace.case.decided
        for op, dtype in typed_operators(trace):
            done.operators.setdefault(op, set()).update(filter(None, [dtype]))
