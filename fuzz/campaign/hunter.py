"""One backend within one worker: steer each case around what is known, judge it, and account for it."""

import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from hashlib import sha256
from itertools import islice

from backends.process import Stopped
from backends.protocol import Unsupported
from backends.session import trivial_case
from corpus.failure import Failure
from corpus.finding import Finding
from corpus.graph import Graph, Node, TensorType
from corpus.report import Tally
from fuzz.campaign.messages import Done, Found
from fuzz.campaign.triage import Triage
from fuzz.cut import cut, keep
from fuzz.gaps import Gaps, forms
from fuzz.identity import pattern_of
from fuzz.investigation import finding_for
from fuzz.judge import Judge, Verdict
from fuzz.minimize.minimizer import Minimizer
from fuzz.minimize.nodes import suspects
from fuzz.minimize.subgraphs import lifted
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
        self._baseline, self._stop = baseline, stop
        self._gaps, self._packer = Gaps(), Packer(judge)
        self._listed: set[str] = set()
        self._opset_gaps: dict[int, str | None] = {}
        self._spellings: dict[str, bool] = {}
        self._reasons: dict[tuple[str, str], str | None] = {}
        self._risky: set[Trace] = set()

    @property
    def _tally(self) -> Tally:
        return self.done.tallies.setdefault(self.label, Tally())

    def hunt(self, cases: Sequence[Trace]) -> Iterator[Found]:
        """Each case gets one status. One that is refused loses the refused node, and is tried again."""
        self.rewritten, self._risky = [], set()
        while cases:
            steered = []
            for case in cases:
                rest = yield from self._steered(case)
                if rest:
                    steered.append(rest)
            cases = []
            for case, verdict in self._verdicts(steered):
                if verdict.status != "unsupported":
                    yield from self._account(case, verdict, counts=case in steered)
                elif case in steered and (rest := (yield from self._without_refused(case, verdict))):
                    cases.append(rest)

    def _verdicts(self, cases: list[Trace]) -> Iterator[tuple[Trace, Verdict]]:
        if not self.packs:
            yield from ((case, self.judge(case)) for case in cases)
            return
        for opset in {case.graph.opset for case in cases}:
            yield from self._packer.verdicts(
                [case for case in cases if case.graph.opset == opset], self._risky
            )

    def _steered(self, case: Trace) -> Generator[Found, None, Trace | None]:
        if key := (yield from self._opset_gap(case.graph.opset)):
            self.done.hits[self.label, key] += 1
            self._tally.count("unsupported")
            return None
        unread = [] if self.judge.backend.translate else (yield from self._unread_constants(case))
        rest = cut(case, unread, constants=True).traced() if unread else case
        while rest:
            gone = self.triage.costly(rest, every=self.packs)
            for node, form in forms(rest).items():
                if key := self._gaps.covering(node.op, form):
                    gone.add(node)
                    self._count_gap(node, key)
            rest = cut(rest, gone).traced() if gone else rest
            # What can be refused without the compiler must not spoil a pack.
            if rest is None or not self.judge.backend.packs:
                break
            if refusal := self._cheap_refusal(rest):
                rest = yield from self._without_refused(rest, refusal, self._cheap_refusal)
                if rest is None:
                    return None
            elif lacking := (yield from self._foreseen(rest)):
                rest = cut(rest, lacking).traced()
            else:
                break
        if rest is None:
            self._tally.count("unsupported")
        return rest

    def _cheap_refusal(self, case: Trace) -> Verdict | None:
        try:
            self.judge.program(case)
        except Unsupported as error:
            return Verdict("unsupported", Failure("error", "translate", str(error)))
        verdict = self.judge.control(case) if self.judge.control else None
        if verdict and verdict.failure and verdict.status != "passed":
            return Verdict("unsupported", replace(verdict.failure, stage="translate"))
        return None

    def _account(self, case: Trace, verdict: Verdict, counts: bool) -> Iterator[Found]:
        if counts:
            self._tally.count(verdict.status)
        # A wrong result shows support too. Else a gap would grow to cover an operator that is often wrong.
        ran = verdict.failure.is_wrong_result if verdict.failure else verdict.status == "passed"
        if ran and "unsupported" not in verdict.configs.values():
            for node, form in forms(case).items():
                self._gaps.ran(node.op, form)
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

    # Gaps

    def _opset_gap(self, opset: int) -> Generator[Found, None, str | None]:
        """One trivial model tells whether the compiler is too old for the opset."""
        if opset not in self._opset_gaps:
            self._opset_gaps[opset] = None
            if opset > 18 and not self.judge.backend.translate:
                case, _ = trivial_case(opset)
                probe = trace(case.graph, case.inputs)
                verdict = self.judge(probe)
                if verdict.status == "unsupported":
                    self._opset_gaps[opset] = yield from self._list(probe, verdict, f"opset-{opset}")
        return self._opset_gaps[opset]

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
                    key = yield from self._list(probe, verdict, "Constant")
                    self._count_gap(node, key)
                elif verdict.status == "failed":
                    yield from self._account(probe, verdict, counts=False)
        return [node for node in nodes if not all(self._spellings[each] for each in node.attrs)]

    def _foreseen(self, case: Trace) -> Generator[Found, None, list[Node]]:
        """The nodes that the adapter expects to be refused, for a reason that the compiler has confirmed."""
        judge, found = self.judge, []

        def lacks(source: Trace) -> str | bool:
            return judge.session.lacks(judge.program(source), source.case.inputs)

        if not (answer := lacks(case) or bool(judge.limit_met(case))):
            return []
        for node, form in forms(case).items() if isinstance(answer, str) else ():
            skipped = node.subgraphs or self._gaps.has_run(node.op, form)
            alone = None if skipped else keep(case, [node], constants=False).traced()
            if alone and not self._cheap_refusal(alone) and isinstance(reason := lacks(alone), str):
                if (node.op, reason) not in self._reasons:
                    verdict = judge(alone, list(judge.target.configs)[:1])
                    self._reasons[node.op, reason] = (
                        (yield from self._list(alone, verdict, node.op))
                        if verdict.status == "unsupported"
                        else None
                    )
                if key := self._reasons[node.op, reason]:
                    self._gaps.refused(node.op, form, key)
                    self._count_gap(node, key)
                    found.append(node)
        if not found:
            self._risky.add(case)
        return found

    def _without_refused(
        self, case: Trace, verdict: Verdict, ask: Callable[[Trace], Verdict | None] | None = None
    ) -> Generator[Found, None, Trace | None]:
        """Find the node that is refused on its own, learn it, and return the rest."""
        assert verdict.failure
        shapes, named = forms(case), suspects(case.graph, verdict.failure)
        nodes = sorted(
            shapes, key=lambda node: (node not in named, self._gaps.has_run(node.op, shapes[node]))
        )
        brief = self.judge.slow and not ask
        ask = ask or partial(
            self.judge, only={verdict.failure.config} if brief and verdict.failure.config else None
        )
        for node in nodes[: (1 if len(named) == 1 else 3) if brief else None]:
            alone = case if len(nodes) == 1 else keep(case, [node], constants=False).traced()
            refusal = verdict if alone is case else ask(alone) if alone else None
            if alone and refusal and refusal.status == "unsupported":
                if not (node.subgraphs and self._refuses_a_body(alone, ask)):
                    key = yield from self._list(alone, refusal, node.op)
                    self._gaps.refused(node.op, shapes[node], key)
                    self._count_gap(node, key)
                if rest := cut(case, [node]).traced():
                    return rest
                break
        else:  # it may be refused only for what precedes it, such as a shape that the compiler has lost
            if verdict.failure.stage == "limit":
                self.done.hits[self.label, (yield from self._list(case, verdict, "limit"))] += 1
            if len(named) == 1 and (rest := cut(case, named).traced()):
                return rest
        self._tally.count("unsupported")
        return None

    def _refuses_a_body(self, case: Trace, ask: Callable[[Trace], Verdict | None]) -> bool:
        """Then the gap is that of some node within, which is learned where it stands alone."""
        bodies = filter(None, (draft.traced() for draft in islice(lifted(case), 0, 4, 2)))
        return any((verdict := ask(body)) and verdict.status == "unsupported" for body in bodies)

    def _count_gap(self, node: Node, key: str) -> None:
        self.done.hits[self.label, key] += 1
        self._tally.count_operator(node.op, "unsupported")

    def _list(self, case: Trace, verdict: Verdict, subject: str) -> Generator[Found, None, str]:
        """One gap for each subject and wording. What our own translation lacks is not the compiler's gap."""
        failure, judge = verdict.failure, self.judge
        assert failure
        digest = sha256(failure.signature.encode()).hexdigest()[:4]
        subject = "limit" if failure.stage == "limit" else subject  # listed once, whichever operator meets it
        key = re.sub(r"[^a-z0-9-]+", "-", f"{judge.backend.name}-{subject}-gap-{digest}".lower())
        if key in self._listed or failure.stage == "translate":
            return key
        self._listed.add(key)

        def still_refused(candidate: Trace) -> Verdict:
            again = judge(candidate, {failure.config} if failure.config else None)
            return replace(again, status="failed" if again.status == "unsupported" else "passed")

        minimizer = Minimizer(case, failure, still_refused, thorough=False, stop=self._stop)
        with suppress(Stopped):
            minimizer.shrink(briefly=True)
            minimizer.tidy()
        pattern = pattern_of(judge.backend.name, minimizer.best, ())
        gap = finding_for(judge, minimizer.best, replace(verdict, failure=minimizer.failure), pattern)
        yield Found(self.label, replace(gap, id=key, gap=True, minimized=True))
        return key
