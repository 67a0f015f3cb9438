"""Put a case to a compiler in each configuration, and say what came of it."""

import statistics
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Literal, Self

import onnx

from backends.host.session import Outcome, Session
from backends.host.targets import Target
from backends.protocol import Settings, Unsupported
from backends.registry import find
from corpus.case import Case
from corpus.errors import UserError
from corpus.failure import Failure
from corpus.graph import Graph
from fuzz.graphs.bodies import lifted
from fuzz.graphs.cut import keep
from fuzz.graphs.queries import foldable, typed_operators
from oracles.compare import compare
from oracles.evaluate import Trace
from oracles.rewriting import judge_rewrite
from oracles.value import NoVerdict

Status = Literal["passed", "failed", "unsupported", "undecided"]


@dataclass(frozen=True)
class Verdict:
    """`failure` is the first failure or the refusal. `configs` has the status of each configuration run."""

    status: Status
    failure: Failure | None = None
    configs: Mapping[str, Status] = field(default_factory=dict)
    rewritten: bytes | None = None
    #: None unless the model ran to the end, so that all other outputs are known to be right.
    wrong_outputs: frozenset[str] | None = None

    @property
    def clean(self) -> bool:
        """Whether the case ran and nothing was wrong, even if no bound was narrow enough to pass it."""
        return self.status == "passed" or (self.status == "undecided" and "passed" in self.configs.values())

    def on(self, case: Case) -> "Verdict":
        """A case passes only if a wrong result would have been noticed in it."""
        return replace(self, status="undecided") if self.status == "passed" and not case.decided else self

    def fails_like(self, other: Failure) -> bool:
        return self.status == "failed" and bool(self.failure and self.failure.signature == other.signature)


def _has_wrong_values(failure: Failure | None) -> bool:
    return failure is not None and failure.kind == "value"


def _wrong_outputs(outcome: Outcome, case: Case) -> frozenset[str] | None:
    if outcome.failure or any(len(outputs) != len(case.graph.outputs) for outputs in outcome.outputs):
        return None
    return frozenset(
        name
        for expected, outputs in zip(case.expected, outcome.outputs)
        for name, actual in zip(expected, outputs)
        if compare({name: expected[name]}, [actual])
    )


def _foldable_parts(trace: Trace) -> Iterator[Trace]:
    """Each node that reads only constants, by itself: a refused node would hide a wrong one beside it."""
    constants = foldable(trace.graph)
    nodes = [
        node for node in trace.graph.nodes if node.operator != "Constant" and constants.issuperset(node.reads)
    ]
    yield from filter(None, (keep(trace, [node]).traced() for node in nodes))
    for body in filter(None, (draft.traced() for draft in islice(lifted(trace), 0, None, 2))):
        yield from _foldable_parts(body)


class Judge:
    """Gives verdicts on one build of one compiler.

    `control` judges a backend that must pass a case before this one is blamed for it. `constant_folding`
    judges the backend that this one folds constants with.
    """

    def __init__(
        self, session: Session, control: "Judge | None" = None, constant_folding: "Judge | None" = None
    ) -> None:
        self.session, self.control, self._constant_folding = session, control, constant_folding
        self.backend, self.target = session.backend, session.target
        self.first_config = next(iter(self.target.configs))  # the least optimizing one
        self.runs = 0
        #: Whether a silently wrong result counts even beyond a limit that the compiler documents.
        self.ignores_limits = False
        self._times: deque[float] = deque(maxlen=15)

    @classmethod
    def open(cls, target: Target, timeout: float, stop: Callable[[], bool] = lambda: False) -> Self:
        """The control and the backend that folds constants run on the same interpreter as the target."""

        def beside(name: str | None) -> Self | None:
            if not name:
                return None
            return cls.open(replace(target, backend=find(name), configs=find(name).configs), timeout, stop)

        backend = target.backend
        return cls(Session(target, timeout, stop), beside(backend.control), beside(backend.folds_with))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.session.close()
        for each in filter(None, (self.control, self._constant_folding)):
            each.close()

    @property
    def runs_onnx(self) -> bool:
        """Whether the compiler can be given any ONNX model, and gives back its outputs."""
        return self.backend.front_end.reads_onnx and not self.backend.rewriter

    @property
    def pace(self) -> float:
        """The usual seconds for one run."""
        return statistics.median(self._times) if self._times else 0.0

    @property
    def brief_limit(self) -> float:
        """For a variation on a small case that did not hang. One that takes longer is not worth the wait."""
        return min(self.session.timeout, 2 + 100 * self.pace)

    def configs_for(self, trace: Trace) -> list[str]:
        """Without the occasional configurations that could not matter to the case."""
        usual, occasional = self.target.usual_configs, self.backend.occasional
        return [each for each in self.target.configs if each in usual or occasional[each](trace.case)]

    def configs_showing(self, failure: Failure) -> set[str]:
        """Words of refusal are a failure only where the first configuration runs the case."""
        return {failure.config, self.first_config} if self.session.refuses(failure) else {failure.config}

    def encode(self, trace: Trace) -> bytes:
        """What the compiler's front end is given. Raises `Unsupported` if it cannot be given the case."""
        self.require_claimed(trace.graph, partial(typed_operators, trace))
        return self.backend.front_end.encode(trace.case, lambda: trace.types)

    def require_claimed(self, graph: Graph, typed: Callable[[], Iterable[tuple[str, str]]] = tuple) -> None:
        """Raises `Unsupported` for what the compiler does not claim. `typed` gives operators with types."""
        supports = self.target.supports
        lacking = [supports.lacks(opset=graph.opset)]
        lacking += [supports.lacks(node.operator) for node in graph.walk()] if supports.operators else []
        lacking += (
            [supports.lacks(dtype=t) for op, t in typed() if op != "Constant"] if supports.dtypes else []
        )
        if first := next(filter(None, lacking), None):
            raise Unsupported(f"{self.target.label} does not claim to support {first}")

    def ir(self, trace: Trace, settings: Settings) -> dict[str, str]:
        """The compiler's own view of the case, by file name. A rewriter's is the model that it returns."""
        encoded = self.encode(trace)
        files = self.session.tool("ir", encoded, trace.case.inputs, settings) or {}
        if (
            not files
            and self.backend.rewriter
            and (model := self.run(encoded, trace.case, settings).rewritten)
        ):
            return {"rewritten.onnxtxt": onnx.printer.to_text(onnx.load_from_string(model))}
        return files

    def imports(self, trace: Trace) -> bool:
        """Whether the importer takes the case. Only for a backend that has `imports_alone`."""
        with suppress(Unsupported):
            return bool(self.session.tool("imports", self.encode(trace), trace.case.inputs, {}))
        return False

    def run(self, encoded: bytes, case: Case, settings: Settings, limit: float | None = None) -> Outcome:
        self.session.start()
        started = time.monotonic()
        outcome = self.session.run(encoded, case.inputs, settings, limit)
        self.runs += 1
        if not outcome.failure:
            self._times.append(time.monotonic() - started)
        return outcome

    def __call__(
        self,
        trace: Trace,
        only: Collection[str] | None = None,
        limit: float | None = None,
        known: Mapping[str, Verdict] | None = None,
    ) -> Verdict:
        """Judge the case in every configuration, or `only` in some. `known` need not be run again."""
        try:
            encoded = self.encode(trace)
        except Unsupported as error:
            return Verdict("unsupported", Failure("error", "translate", str(error)))
        verdicts = dict(known or {})
        for config, settings in self.target.configs.items():
            if config not in verdicts and (only is None or config in only):
                verdicts[config] = self.one(encoded, trace.case, config, settings, limit)
                failure = verdicts[config].failure
                if failure and failure.kind == "timeout" and not self.backend.independent_configs:
                    break  # each further one would cost a time limit too
        verdicts = {each: verdicts[each] for each in self.target.configs if each in verdicts}
        verdict = self.combined(verdicts)
        if verdict.status != "failed":
            return verdict.on(trace.case)
        if not (excuse := self.excuse(trace, verdict.failure)):
            return verdict
        # An excuse for wrong values in one configuration does not cover an error in another.
        excused = {k: Verdict("undecided") for k, each in verdicts.items() if _has_wrong_values(each.failure)}
        rest = self.combined(verdicts | excused)
        stands = _has_wrong_values(verdict.failure) and rest.status == "failed"
        return (self.excuse(trace, rest.failure) or rest) if stands else excuse

    def excuse(self, trace: Trace, failure: Failure | None) -> Verdict | None:
        """The verdict on a case that failed through no fault of the compiler's, if it did."""
        stands = self.ignores_limits and failure is not None and failure.is_wrong_result
        if not stands and (limit := self.limit_met(trace, failure)):
            return Verdict("unsupported", Failure("error", "limit", limit))
        wrong_before = self.control and not self.control(trace).clean
        if settings := self.backend.control_settings:
            wrong_before = self.one(self.encode(trace), trace.case, "", settings).status != "passed"
        return Verdict("undecided") if wrong_before or self._misfolds(trace) else None

    def limit_met(self, trace: Trace, failure: Failure | None = None) -> str | None:
        """The documented limit of the compiler that the case goes beyond, or that explains the failure."""
        try:
            if self.backend.screen:
                self.backend.screen(trace.case, trace.types)
            if self.backend.screen_values and _has_wrong_values(failure):
                self.backend.screen_values(trace.case, trace.types)
        except Unsupported as error:
            return str(error)
        return None

    def _misfolds(self, trace: Trace) -> bool:
        """Whether the backend that folds constants gets a part of the case wrong.

        An error there is no excuse, since the rewriter could leave those nodes as they are.
        """
        if not self._constant_folding:
            return False
        judge = self._constant_folding
        try:
            failures = (judge(part, [judge.first_config]).failure for part in _foldable_parts(trace))
            return any(each and (each.is_wrong_result or each.kind == "crash") for each in failures)
        except UserError:  # it is not installed beside this rewriter, which then does not fold with it
            self._constant_folding = None
            return False

    def one(
        self, encoded: bytes, case: Case, config: str, settings: Settings, limit: float | None = None
    ) -> Verdict:
        return self.read(self.run(encoded, case, settings, limit), case, config)

    def read(self, outcome: Outcome, case: Case, config: str) -> Verdict:
        """The verdict on one configuration's outcome."""
        failure = outcome.failure
        if outcome.rewritten is not None:
            try:
                failure = judge_rewrite(case, outcome.rewritten)
            except NoVerdict:
                return Verdict("undecided")
        for index, (expected, outputs) in enumerate(zip(case.expected, outcome.outputs)):
            if wrong := compare(expected, outputs):
                failure = Failure(wrong.kind, "run", wrong.message, config, index, wrong.output, wrong.actual)
                return Verdict("failed", failure, wrong_outputs=_wrong_outputs(outcome, case))
        if failure is None:
            return Verdict("passed", rewritten=outcome.rewritten, wrong_outputs=frozenset())
        return Verdict("unsupported" if outcome.refused else "failed", replace(failure, config=config))

    def combined(self, verdicts: Mapping[str, Verdict]) -> Verdict:
        """To run in the first configuration and be refused in another is a bug, whatever the words.

        The other way round it is not: the optimizer may have removed the node that has no kernel.
        """
        statuses = {config: verdict.status for config, verdict in verdicts.items()}
        if not self.backend.independent_configs:
            if statuses.get(self.first_config) == "passed":
                statuses = {
                    k: "failed" if status == "unsupported" else status for k, status in statuses.items()
                }
            elif statuses.get(self.first_config) == "unsupported":
                for config, verdict in verdicts.items():
                    if verdict.failure and verdict.failure.kind == "error":
                        statuses[config] = "unsupported"
        order: tuple[Status, ...] = ("failed", "passed", "unsupported", "undecided")
        status = min(statuses.values(), key=order.index)
        config = next(config for config, each in statuses.items() if each == status)
        return Verdict(status, verdicts[config].failure, statuses, verdicts[config].rewritten)
