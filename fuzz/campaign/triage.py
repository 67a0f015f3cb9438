"""Say which bug a failing case shows, and make a finding of one that is new."""

import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from backends.host.process import Stopped
from corpus.finding import Finding
from corpus.graph import Node
from corpus.program import ONNX
from corpus.report import MERELY_SLOW, NO_TIME
from fuzz.campaign.repeats import Repeats
from fuzz.findings.baseline import baseline_shares
from fuzz.findings.blame import blame, verdict_without
from fuzz.findings.confirming import likeliest_setup
from fuzz.findings.investigation import (
    finding_for,
    finding_of,
    investigate,
    last_verdict,
    minimized,
    minimizer_for,
    pattern_for,
    without_unrelated_nodes,
)
from fuzz.findings.races import may_race, measure_rate
from fuzz.graphs.cut import Draft, cut, keep
from fuzz.graphs.queries import suspects
from fuzz.grouping.bugs import Bug, broadest_first
from fuzz.grouping.causes import DAMAGED_PROCESS
from fuzz.grouping.patterns import Matcher, conditions_of
from fuzz.judging.judge import Judge, Verdict
from oracles.evaluate import Trace, make_trace

# A compiler is said to hang if a minimized case outlasts this many time limits. One limit is enough if it
# is this many times what the compiler usually takes, or if the run ends after it.
PATIENCE, _FAR_BEYOND_USUAL = 3, 2000
# After a case has met a costly bug, this many further cases have the nodes of its pattern cut out.
_AVOID_HANG, _AVOID_ON_SLOW = 64, 8


class Unfiled(Exception):
    """A failure gives no finding, for the reason in the message."""


class Triage:
    """The bugs known on one backend. `stop` says that minimizing must end, and `report` takes new findings.

    `at_fault` is told which nodes of a case show its bug.

    A failing case is minimized until it is plainly a known bug, so which bug it shows does not depend on
    the cases that came before it. Only the repeats of a frequent bug are spared that.
    """

    def __init__(
        self,
        judge: Judge,
        others: Sequence[Judge],
        stop: Callable[[], bool],
        report: Callable[[Finding], None],
        baseline: Judge | None = None,
        at_fault: Callable[[Trace, set[Node]], None] = lambda trace, nodes: None,
    ) -> None:
        self._baseline, self._at_fault = baseline, at_fault
        self.in_baseline: set[str] = set()  # the IDs of the findings that the baseline shares
        self._judge, self._others, self._stop, self._report = judge, others, stop, report
        self._bugs: dict[Bug, str] = {}  # with their IDs
        self._examples: dict[Bug, Draft] = {}
        self._crashes: list[Bug] = []
        self._to_avoid = Counter[Bug]()
        self._repeats = Repeats()

    def learn(self, id: str, bug: Bug, example: Draft | None = None) -> None:
        """A bug from an earlier run comes with its `example`."""
        if (bug.pattern.backend, bug.pattern.language) == (
            self._judge.backend.name,
            ONNX,
        ) and bug not in self._bugs:
            self._bugs[bug] = id
            self._avoid(bug)
            if bug.signature == "crash" and not bug.rough:
                self._crashes.append(bug)
            if example:
                self._examples[bug] = example

    def _avoid(self, bug: Bug) -> None:
        if bug.signature == "timeout" or self._judge.backend.slow:
            self._to_avoid[bug] = _AVOID_HANG if bug.signature == "timeout" else _AVOID_ON_SLOW

    def avoided(self, trace: Trace) -> set[Node]:
        """The nodes to cut before the case runs. The nodes of a pattern get through again until one fails."""
        matcher = Matcher(trace)
        matches = {bug: nodes for bug in +self._to_avoid if (nodes := matcher.nodes(bug.pattern))}
        self._to_avoid.subtract(matches.keys())
        return set().union(*matches.values())

    def after_passing(self, trace: Trace) -> None:
        """A memory fault need not show in its own case. So go on in a new process, if that costs little."""
        if self._judge.session.forks:
            matcher = Matcher(trace)
            if any(matcher.nodes(bug.pattern) for bug in self._crashes):
                self._judge.session.renew()

    def baseline_shares(self, finding: Finding) -> bool:
        return bool(self._baseline and baseline_shares(finding, self._judge, self._baseline))

    def explain(self, trace: Trace, verdict: Verdict) -> str:
        """The ID of the bug that the case shows. Raises `Unfiled` if it shows none."""
        failure, matcher = verdict.failure, Matcher(trace)
        assert failure

        def fails(nodes: set[Node]) -> bool:
            alone = keep(trace, nodes).traced() if failure.kind != "timeout" else None
            return bool(
                alone and self._judge(alone, self._judge.configs_showing(failure)).fails_like(failure)
            )

        try:
            if not (bug := self._repeats.trusted(matcher, failure, fails)):
                bug = self._identify(trace, verdict)
                self._repeats.minimized(matcher, failure, bug)
                # Many forms of the bug have just run, and one may have damaged the process.
                if self._judge.session.forks or failure.kind == "crash":
                    with suppress(Stopped):
                        self._judge.session.renew()
        except Stopped as error:
            raise Unfiled(NO_TIME) from error
        self._avoid(bug)
        # One failure can mask another in the same case, so the rest of the case runs again.
        nodes = matcher.nodes(bug.pattern)
        if not bug.rough:
            self._at_fault(trace, nodes)
        if nodes and (rest := cut(trace, nodes).traced()):
            with suppress(Stopped, Unfiled):
                configs = {failure.config} if self._judge.backend.slow else self._judge.configs_for(rest)
                again = self._judge(rest, configs)
                if again.status == "failed":
                    self.explain(rest, again)
        return self._bugs[bug]

    def _identify(self, trace: Trace, verdict: Verdict) -> Bug:
        judge, failure = self._judge, verdict.failure
        assert failure
        if failure.kind == "timeout":
            return self._hang(trace, verdict)
        if not judge.backend.slow or failure.kind == "crash":
            again = judge(trace, verdict.configs or None)
            if again.status != "failed":
                return self._flaky(trace, verdict)
            verdict = again  # an earlier case may have damaged the process in which this one first ran
        minimizer = minimizer_for(judge, trace, verdict, self._stop)
        known = None

        def is_known(proved: bool) -> bool:
            nonlocal known
            finding = finding_of(judge, minimizer, replace(verdict, failure=minimizer.failure), True)
            known = self._covering(finding, minimizer.best) if proved or Bug.of(finding).names_cause else None
            return bool(known)

        finished = minimizer.run(is_known)
        if known:
            return known
        if finished:
            minimizer = without_unrelated_nodes(judge, minimizer, self._stop)
        else:
            minimizer.rename()
        so_far = replace(verdict, failure=minimizer.failure)
        final = last_verdict(judge, minimizer, verdict) if finished else so_far
        return self._file(finding_of(judge, minimizer, final, finished), minimizer.best)

    def _hang(self, trace: Trace, verdict: Verdict) -> Bug:
        """Each candidate that still hangs costs a time limit, so a hang is minimized under a short one."""
        judge, matcher = self._judge, Matcher(trace)
        for bug in self._bugs:
            if bug.signature == "timeout" and matcher.nodes(bug.pattern):
                return bug
        timeout = judge.session.timeout
        minimizer = minimizer_for(judge, trace, verdict, self._stop, limit=min(timeout, 1 + 3 * judge.pace))
        finished, began = minimizer.run(), time.monotonic()
        # A case that is still large may be slow for that reason alone, so it gets all the patience.
        enough = max(timeout, _FAR_BEYOND_USUAL * judge.pace, 3) if finished else math.inf
        patience = min(PATIENCE * timeout, enough)
        try:
            again = judge(minimizer.best, {minimizer.failure.config}, patience)
            if not again.fails_like(minimizer.failure):
                raise Unfiled(MERELY_SLOW)
            failure = again.failure
        except Stopped:
            if not finished or time.monotonic() < began + timeout:
                raise
            failure = replace(minimizer.failure, message=f"no answer within {timeout:g} seconds")
        finding = finding_of(judge, minimizer, replace(verdict, failure=failure), finished)
        return self._file(finding, minimizer.best)

    def _flaky(self, trace: Trace, verdict: Verdict) -> Bug:
        """What does not repeat cannot be minimized. Its pattern is the nodes that the failure points at."""
        judge, failure = self._judge, verdict.failure
        assert failure
        named = keep(trace, suspects(trace.graph, failure)).traced() or trace
        finding = finding_for(judge, trace, verdict, pattern_for(judge, named, conditions_of(named), verdict))
        finding.flaky = True
        with suppress(Stopped):
            finding.flaky = not (may_race(finding, judge) and measure_rate(finding, judge, trace))
        if finding.flaky:
            finding.setup = likeliest_setup(finding, judge)
        if finding.flaky and failure.kind == "crash":
            finding.cause = DAMAGED_PROCESS
        return self._file(finding, trace)

    def _file(self, finding: Finding, trace: Trace) -> Bug:
        """The known bug that covers the finding, or else its own, which is then reported."""
        bug = Bug.of(finding)
        if known := self._covering(finding, trace) or (self._refresh(bug) and self._covering(finding, trace)):
            return known
        shared = self.baseline_shares(finding)  # first, since investigating may take all the time left
        if not finding.flaky:
            investigate(finding, self._judge, self._others)
        bug = Bug.of(finding)
        finding.id = bug.id
        if shared:
            self.in_baseline.add(bug.id)
        self.learn(bug.id, bug)
        self._report(finding)
        return bug

    def _covering(self, finding: Finding, trace: Trace) -> Bug | None:
        """No pass is blamed yet, so a known bug's pass is switched off to see whether that cures the case."""
        seen, config = Bug.of(finding), finding.failure.config
        # Another form of a known cause is still filed, so that it gets a folder.
        alike = (each for each in self._bugs if each.site == seen.site or not each.shares_cause(seen))
        for bug in sorted((each for each in alike if each.covers(seen)), key=broadest_first):
            passes = bug.blame.split(" and ") if bug.blame and not seen.rough else []
            with suppress(Stopped):
                if passes and verdict_without(passes, self._judge, trace, config).fails_like(finding.failure):
                    continue
            return bug
        return None

    def _refresh(self, seen: Bug) -> bool:
        """Minimize the examples of related bugs from earlier runs, and say whether there were any.

        Their patterns and passes come from another release of the compiler or of the fuzzer, and may not be
        what the same bug gives today. Each example is minimized at most once, and only when it matters.
        """
        judge, related = self._judge, [bug for bug in self._examples if bug.may_become(seen)]
        with suppress(Stopped):
            for bug in related:
                trace = self._examples.pop(bug).traced()
                if trace and bug.signature != "timeout" and (verdict := judge(trace)).status == "failed":
                    today = minimized(judge, trace, verdict, self._stop)
                    blame(today, judge, make_trace(today.case.graph, today.case.inputs))
                    self.learn(self._bugs[bug], Bug.of(today))
        return bool(related)
