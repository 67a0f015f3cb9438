"""One backend within one worker: steer each case around what is known, judge it, and account for it."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from backends.process import Stopped
from corpus.finding import Finding
from corpus.graph import Graph, Node, TensorType
from corpus.report import Tally
from fuzz.campaign.messages import Done, Found
from fuzz.campaign.refusals import Refusals
from fuzz.campaign.triage import Triage
from fuzz.cut import cut
from fuzz.judge import Judge, Verdict
from fuzz.packing import Packer
from oracles.evaluate import Trace, trace


class Hunter:
    """`stop` says that minimizing must end. Counts go to `done`, which the worker sets for each task."""

    def __init__(
        self,
        judge: Judge,
        others: Sequence[Judge],
        baseline: Judge | None,
        stop: Callable[[], bool],
        pack: bool,
    ) -> None:
        self.judge, self.label = judge, judge.target.label
        self.triage = Triage(judge, others, stop)
        self.packs = pack and judge.backend.packs
        self.done = Done(self.label, range(0))
        self.rewritten: list[tuple[Trace, bytes]] = []  # the cases that a rewriter got right
        self.refusals = Refusals(judge, stop, lambda: self.done)
        self._baseline, self._packer = baseline, Packer(judge)
        self._spellings: dict[str, bool] = {}

    @property
    def _tally(self) -> Tally:
        return self.done.tallies.setdefault(self.label, Tally())

    def hunt(self, cases: Sequence[Trace]) -> Iterator[Found]:
        """Each case gets one status. One that is refused loses the refused node, and is tried again."""
        self.rewritten, self.refusals.risky = [], set()
        waiting: list[Trace] = []
        failed: list[tuple[Trace, Verdict, bool]] = []
        while cases or waiting:
            for case in cases:
                if rest := (yield from self._steered(case)):
                    waiting.append(rest)
            # Risky cases go first, so that what is left of a refused one still joins the pack.
            turn = [case for case in waiting if case in self.refusals.risky][:1] or waiting
            cases, waiting = [], [case for case in waiting if case not in turn]
            for case, verdict in self._verdicts(turn):
                if verdict.status == "failed":
                    failed.append((case, verdict, case in turn))
                elif verdict.status != "unsupported":
                    yield from self._account(case, verdict, counts=case in turn)
                elif case in turn and (rest := (yield from self.refusals.without_refused(case, verdict))):
                    cases.append(rest)
        for case, verdict, counts in failed:  # last, since one of them can take all the time that is left
            yield from self._account(case, verdict, counts)

    def _verdicts(self, cases: list[Trace]) -> Iterator[tuple[Trace, Verdict]]:
        if not self.packs:
            yield from ((case, self.judge(case)) for case in cases)
            return
        for opset in {case.graph.opset for case in cases}:
            yield from self._packer.verdicts([case for case in cases if case.graph.opset == opset])

    def _steered(self, case: Trace) -> Generator[Found, None, Trace | None]:
        if key := (yield from self.refusals.of_opset(case.graph.opset)):
            self.done.hits[self.label, key] += 1
            self._tally.count("unsupported")
            return None
        unread = [] if self.judge.backend.translate else (yield from self._unread_constants(case))
        rest = cut(case, unread, constants=True).traced() if unread else case
        while rest:
            gone = self.triage.costly(rest, every=self.packs)
            gone.update(self.refusals.known(rest))
            rest = cut(rest, gone).traced() if gone else rest
            # What can be refused without the compiler must not spoil a pack.
            if rest is None or not self.judge.backend.packs:
                break
            if refusal := self.refusals.cheap(rest):
                rest = yield from self.refusals.without_refused(rest, refusal, self.refusals.cheap)
                if rest is None:
                    return None
            elif lacking := (yield from self.refusals.foreseen(rest)):
                rest = cut(rest, lacking).traced()
            else:
                break
        if rest is None:
            self._tally.count("unsupported")
        return rest

    def _account(self, case: Trace, verdict: Verdict, counts: bool) -> Iterator[Found]:
        if counts:
            self._tally.count(verdict.status)
        # A wrong result shows support too. Else a gap would grow to cover an operator that is often wrong.
        ran = verdict.failure.is_wrong_result if verdict.failure else verdict.status == "passed"
        if ran and "unsupported" not in verdict.configs.values():
            self.refusals.ran(case)
        if verdict.status == "passed":
            for op in set(case.graph.operators()):
                self._tally.count_operator(op, "passed")
            if verdict.rewritten:
                self.rewritten.append((case, verdict.rewritten))
        elif verdict.status == "failed":
            for result in self.triage.explain(case, verdict):
                if isinstance(result, Finding):
                    yield Found(self.label, result, self._in_baseline(result))
                self.done.hits[self.label, result if isinstance(result, str) else result.id] += 1

    def _in_baseline(self, finding: Finding) -> bool:
        with suppress(Stopped):
            if self._baseline:
                return self._baseline(trace(finding.case.graph, finding.case.inputs)).status != "passed"
        return bool(self._baseline)  # with no time left to ask, it is not claimed as new

    def _unread_constants(self, case: Trace) -> Generator[Found, None, list[Node]]:
        """The Constant nodes in a spelling that the importer lacks, which is no fault of their readers'."""
        nodes = [node for node in case.graph.nodes if node.op == "Constant" and "value" not in node.attrs]
        for node in nodes:
            (spelling,), name = node.attrs, node.outputs[0]
            if spelling not in self._spellings:
                pair = replace(node, outputs=("c",)), Node("Identity", ("c",), ("y",))
                kind = TensorType(case.values[0][name].dtype, None)
                probe = trace(Graph(pair, {}, {}, {"y": kind}, case.graph.opset), [{}])
                verdict = self.judge(probe)
                self._spellings[spelling] = verdict.status not in ("failed", "unsupported")
                if verdict.status == "unsupported":
                    key = yield from self.refusals.list_gap(probe, verdict, "Constant")
                    self.refusals.count(node, key)
                elif verdict.status == "failed":
                    yield from self._account(probe, verdict, counts=False)
        return [node for node in nodes if not all(self._spellings[each] for each in node.attrs)]
