"""Reduce a failing model to a finding of a few nodes, and keep the smallest case so far on disk."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from backends.host.process import Stopped
from corpus.case import Case
from corpus.failure import Failure
from corpus.files import case_files, write_folder, writing
from corpus.finding import Finding
from corpus.graph import Array, Graph, Node
from corpus.proto import invalidity
from fuzz.findings.investigation import finding_for, last_verdict, minimizer_for, pattern_for
from fuzz.graphs.cut import Draft, draft_of
from fuzz.judging.judge import Judge, Verdict
from fuzz.minimize.naming import tidy
from fuzz.user_models.locating import FailingCase, fewest, is_reworded, shortest
from fuzz.user_models.node_evaluation import is_tensor
from fuzz.user_models.privacy import disclosure, scrubbed, with_node_names
from fuzz.user_models.probe import Probe, asking
from fuzz.user_models.subject import ModelFault, Subject, evaluated
from oracles.evaluate import Trace, make_trace
from oracles.value import Value
from reports.wording import counted

BEST = "best-so-far"


class Reduction:
    """`stop` says that time is up, and `progress` is given a line at each step."""

    def __init__(
        self, judge: Judge, out: Path, stop: Callable[[], bool], progress: Callable[[str], None]
    ) -> None:
        self._judge, self._out, self._stop, self._progress = judge, out, stop, progress
        self.interrupted = False

    def _keep(self, case: Case) -> None:
        files = case_files(case)
        with writing(self._out):
            write_folder(self._out / ".partial-best", files, scratch=self._out)
            self.discard()
            (self._out / ".partial-best").rename(self._out / BEST)
        nodes, size = counted(len(case.graph.operators()), "node"), len(files["model.onnx"])
        self._progress(f"{nodes} and {size:,} bytes after {counted(self._judge.runs, 'run')}")

    def discard(self) -> None:
        shutil.rmtree(self._out / BEST, ignore_errors=True)

    def by_error(self, subject: Subject, failure: Failure, culprit: Node | None) -> FailingCase | None:
        """Remove nodes for as long as the compiler raises the same error. This needs no reference."""
        judge = self._judge
        probe = Probe(judge, subject, failure.config, judge.target.configs[failure.config])
        least = len(subject.nodes) + 1

        def fails(draft: Draft) -> bool:
            nonlocal least
            if not draft.graph.outputs or (self._stop() and least <= len(subject.nodes)):
                return False
            seen = probe(draft, outputs=False)
            same = bool(seen.failure and seen.failure.signature == failure.signature)
            if same and len(draft.graph.operators()) < least:
                least = len(draft.graph.operators())
                self._keep(Case(draft.graph, tuple(draft.feeds), ({},)))
            return same

        nodes: Sequence[Node] = subject.nodes
        if culprit:
            nodes = nodes[: nodes.index(culprit) + 1]
        if not fails(subject.part(nodes)):
            return None
        if not culprit:
            nodes = shortest(nodes, lambda each: fails(subject.part(each)))
        trace = self._traced(fewest(subject, nodes, fails))
        verdict = trace and self._verdict(trace, failure)
        return (trace, verdict) if trace and verdict else None

    def _traced(self, draft: Draft) -> Trace | None:
        """If the reference has no verdict, the trace accepts any result, so only an error can fail it."""
        if trace := draft.traced():
            return trace
        try:
            values = evaluated(draft.graph, draft.feeds[0], asking(self._judge, draft.graph)).values
        except ModelFault:
            return None
        scope = {name: Value(a, np.inf, a.dtype) for name, a in values.items() if is_tensor(a)}
        needed = {name for node in draft.graph.nodes for name in (*node.reads, *node.outputs) if name}
        return make_trace(draft.graph, draft.feeds[:1], [scope]) if needed <= scope.keys() else None

    def _verdict(self, trace: Trace, like: Failure, is_renamed: bool = False) -> Verdict | None:
        """The verdict on the case, or None unless it fails in the same way as `like`."""
        judge, config = self._judge, like.config
        if trace.case.compared:
            verdict = judge(trace, {config, judge.first_config})
        else:
            verdict = judge.one(judge.encode(trace), trace.case, config, judge.target.configs[config])
        is_same = is_renamed and verdict.status == "failed" and is_reworded(verdict.failure, like)
        return verdict if is_same or verdict.fails_like(like) else None

    def finding(self, trace: Trace, verdict: Verdict, original: Graph | None) -> Finding:
        """Anonymize and minimize the case. `original` is the user's model, if the case came from one."""
        judge, like = self._judge, verdict.failure
        assert like
        stayed: list[Array] = []

        def fails(draft: Draft, is_renamed: bool = False) -> bool:
            nonlocal trace, verdict
            assert verdict.failure
            candidate = self._traced(draft)
            if not candidate or invalidity(candidate.case.model):
                return False
            if found := self._verdict(candidate, verdict.failure, is_renamed):
                trace, verdict = candidate, found
                self._keep(trace.case)
            return bool(found)

        self._keep(trace.case)
        if original:
            _, stayed = scrubbed(draft_of(trace), fails)
        renamed = fails(tidy(trace), is_renamed=True)
        minimizer = minimizer_for(
            judge, trace, verdict, self._stop, lambda best: self._keep(best.case), steady=True
        )
        finished = not self._stop()
        if trace.case.compared:
            try:
                finished = minimizer.run()
            except KeyboardInterrupt:
                finished, self.interrupted = False, True
            trace, verdict = minimizer.best, replace(verdict, failure=minimizer.failure)
            with suppress(Stopped):
                if not (renamed := renamed or fails(tidy(trace), is_renamed=True)):
                    fails(with_node_names(tidy(trace), trace.graph))
                minimizer.best, minimizer.failure = trace, verdict.failure or like
                verdict = last_verdict(judge, minimizer, verdict, steady=True)
        finding = finding_for(judge, trace, verdict, pattern_for(judge, trace, minimizer.needed, verdict))
        finding.minimized = finished
        if original:
            finding.notes["origin"] = disclosure(draft_of(trace), original, stayed, renamed)
        return finding
