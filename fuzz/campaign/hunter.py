"""One backend within one worker: steer each case around what is known, judge it, and count it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from corpus.finding import Finding
from corpus.graph import Node
from corpus.operators import IDLE
from corpus.proto import invalidity
from corpus.report import OWN_FAULT, Tally
from fuzz.campaign.messages import Done, Event, Found
from fuzz.campaign.triage import Triage, Unfiled
from fuzz.findings.doubts import Doubts
from fuzz.findings.investigation import gap_example
from fuzz.graphs.converting import at_opset
from fuzz.graphs.cut import constant_alone, cut, draft_of
from fuzz.graphs.editing import only_set
from fuzz.graphs.queries import typed_operators
from fuzz.grouping.patterns import Matcher
from fuzz.judging.judge import Judge, Verdict
from fuzz.judging.packing import Packer
from fuzz.judging.passes import Watcher
from fuzz.judging.refusals import Refusals
from oracles.evaluate import Trace, make_trace


class Hunter:
    """`tell` takes each finding and gap. Counts go to `done`, which the worker sets for each batch.

    With `any_opset`, a case that is too new for the compiler is written at the newest opset that it takes.
    """

    def __init__(
        self,
        judge: Judge,
        others: Sequence[Judge],
        baseline: Judge | None,
        stop: Callable[[], bool],
        pack: bool,
        tell: Callable[[Event], None],
        is_aimed: bool = False,
        any_opset: bool = False,
    ) -> None:
        self.judge, self.label, self.tell = judge, judge.target.label, tell
        self.triage = Triage(judge, others, stop, self.report, baseline, self._at_fault)
        self._doubts = Doubts(judge, others, stop, self.report)
        self.refusals = Refusals(judge, self)
        self.watcher = Watcher(judge, is_aimed)
        self.packs = pack and judge.backend.packs
        self.done = Done(self.label, range(0))
        self.rewritten: list[tuple[Trace, bytes]] = []  # the cases that a rewriter got right
        self.notes: dict[str, str] = {}  # for each finding
        self._stop, self._packer, self._any_opset = stop, Packer(judge), any_opset
        self._spellings: dict[str, bool] = {}  # whether the compiler reads this attribute of Constant

    @property
    def tally(self) -> Tally:
        return self.done.tally(self.label)

    def hunt(self, traces: Sequence[Trace]) -> None:
        """Each case gets one status, and each failed case a finding or a reason."""
        self.rewritten, self.refusals.risky = [], set()
        judged: list[tuple[Trace, Verdict, bool]] = []
        try:
            judged.extend(self._judge_all(traces))
        finally:  # also if the time has run out, or those failures would be lost
            # Failures are examined last, since one of them can take all the time that is left.
            for trace, verdict, is_case in judged:
                if verdict.status == "failed":
                    self.explain(trace, verdict, is_case)
        for trace, verdict, _ in judged:
            if verdict.status in ("passed", "undecided") and (id := self._doubts.examine(trace)):
                self.done.hits[self.label, id] += 1

    def _judge_all(self, traces: Sequence[Trace]) -> Iterator[tuple[Trace, Verdict, bool]]:
        """A case that is refused loses the refused node, and is tried again.

        Each verdict comes with whether it is on a case, and not on a pack that fails only as a whole.
        """
        waiting: list[Trace] = []
        while traces or waiting:
            steered = [rest for each in traces if (rest := self._steered(each))]
            self.tally.unsupported += len(traces) - len(steered)
            waiting += steered
            # Risky cases go first, so that what is left of a refused one still joins the pack.
            turn = [each for each in waiting if each in self.refusals.risky][:1] or waiting
            traces, waiting = [], [each for each in waiting if each not in turn]
            for trace, verdict in self._verdicts(turn):
                is_case = trace in turn
                is_refused = is_case and verdict.status == "unsupported"
                if rest := self.refusals.without_refused(trace, verdict) if is_refused else None:
                    traces.append(rest)
                    continue
                if is_case:
                    self._count(trace, verdict)
                if is_case and verdict.status != "failed" and not self.packs:
                    self.triage.after_passing(trace)
                yield trace, verdict, is_case

    def _verdicts(self, traces: list[Trace]) -> Iterator[tuple[Trace, Verdict]]:
        if not self.packs:
            yield from ((each, self.watcher.verdict(each)) for each in traces)
            return
        for opset in {each.graph.opset for each in traces}:
            yield from self._packer.verdicts([each for each in traces if each.graph.opset == opset])

    def _steered(self, trace: Trace) -> Trace | None:
        """The case without the nodes that are known to be refused or costly. None if nothing is left."""
        refusals = self.refusals
        if refusals.refuses_opset(trace.graph.opset):
            older = at_opset(draft_of(trace), refusals.newest_opset()).traced() if self._any_opset else None
            if older and not invalidity(older.case.model):
                return self._steered(older)
            for op in set(trace.graph.operators()):
                self.tally.count_operator(op, "unsupported")
            return None
        if not self.judge.target.supports.dynamic_sizes:
            trace = only_set(draft_of(trace), 0).traced() or trace
        unread = self._unread_constants(trace) if self.judge.backend.front_end.reads_onnx else []
        rest = cut(trace, unread, constants=True).traced() if unread else trace
        while rest:
            gone = self.triage.avoided(rest).union(refusals.known(rest))
            rest = cut(rest, gone).traced() if gone else rest
            # What can be refused without the compiler must not spoil a pack.
            if rest is None or not self.judge.backend.packs:
                break
            if refusal := refusals.cheap(rest):
                rest = refusals.without_refused(rest, refusal, refusals.cheap)
            elif lacking := refusals.foreseen(rest):
                rest = cut(rest, lacking).traced()
            else:
                break
        return rest

    def _unread_constants(self, trace: Trace) -> list[Node]:
        """The Constant nodes in a spelling that the importer lacks, which is no fault of their readers."""
        nodes = [
            node for node in trace.graph.nodes if node.operator == "Constant" and "value" not in node.attrs
        ]
        for node in nodes:
            (spelling,) = node.attrs
            if spelling not in self._spellings:
                verdict = self.judge(probe := make_trace(*constant_alone(trace, node.outputs[0])))
                self._spellings[spelling] = verdict.status not in ("failed", "unsupported")
                if verdict.status == "unsupported":
                    self.gap_met(self.refusals.list_gap(probe, verdict, "Constant"), node)
                elif verdict.status == "failed":
                    self.explain(probe, verdict)
        return [node for node in nodes if not all(self._spellings[each] for each in node.attrs)]

    def _count(self, trace: Trace, verdict: Verdict) -> None:
        self.tally.count(verdict.status)
        # A wrong result shows support too, or a gap would grow to cover an operator that is often wrong.
        ran = verdict.failure.is_wrong_result if verdict.failure else verdict.status == "passed"
        if ran and "unsupported" not in verdict.configs.values():
            self.refusals.ran(trace)
        if ran:
            self.tally.count_passes(self.watcher(trace))
        if verdict.status == "passed":
            for op in set(trace.graph.operators()):
                self.tally.count_operator(op, "passed")
            self.tally.count_typed(typed_operators(trace), "right")
            if verdict.rewritten:
                self.rewritten.append((trace, verdict.rewritten))

    def explain(self, trace: Trace, verdict: Verdict, is_case: bool = False) -> None:
        """Only a case that was counted as failed counts towards its finding, so that the counts add up."""
        reason = OWN_FAULT
        with self.done.logging_faults(f"{self.label}, a failure of {trace.case}"):
            try:
                self.done.hits[self.label, self.triage.explain(trace, verdict)] += is_case
                return
            except Unfiled as error:
                reason = str(error)
        if is_case:
            self.tally.count_unfiled(reason)
        else:
            self.done.warnings.append(f"On {self.label}, a saved case or a pack gave no finding: {reason}.")

    def report(self, finding: Finding, replayed: bool = False) -> None:
        finding.notes |= self.notes
        if finding.minimized and not (finding.doubtful or finding.is_program):
            trace = make_trace(finding.case.graph, finding.case.inputs)
            self._at_fault(trace, Matcher(trace).nodes(finding.pattern) or set(trace.graph.nodes))
        self.tell(Found(self.label, finding, finding.id in self.triage.in_baseline, replayed))

    def _at_fault(self, trace: Trace, nodes: set[Node]) -> None:
        """A node that only reads the result of the one at fault, or gives it an operand, is not wrong."""
        telling = [node for node in nodes if node.operator not in (*IDLE, "Shape")]
        self.tally.count_typed(typed_operators(trace, telling or nodes), "wrong")

    def gap_found(self, id: str, trace: Trace, verdict: Verdict) -> None:
        self.tell(Found(self.label, replace(gap_example(self.judge, trace, verdict, self._stop), id=id)))

    def gap_met(self, id: str, node: Node | None = None, trace: Trace | None = None) -> None:
        self.done.hits[self.label, id] += 1
        if node and trace and id in self.refusals.listed:
            self.tally.count_typed(typed_operators(trace, [node]), "refused")
        if node:
            self.tally.count_operator(node.operator, "unsupported")
