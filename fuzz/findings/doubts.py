"""Where the spec leaves a result open, hold a compiler to NumPy's ordinary answer if others give it too."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from backends.host.process import Stopped
from corpus.finding import Finding
from fuzz.findings.blame import blame
from fuzz.findings.confirming import confirm
from fuzz.findings.investigation import finding_of
from fuzz.findings.opinions import independent
from fuzz.graphs.cut import draft_of
from fuzz.grouping.bugs import Bug
from fuzz.judging.judge import Judge, Verdict
from fuzz.minimize.minimizer import Minimizer
from oracles.evaluate import Trace
from oracles.readings import ordinary
from reports.wording import listed


def keep_doubt(earlier: Finding, again: Finding) -> None:
    """A replay does not ask the other backends again, so it takes over what they said."""
    again.doubtful, again.ordinary = earlier.doubtful, earlier.ordinary
    if earlier.ordinary:
        again.id = again.id if again.id == earlier.id else f"{again.id}-open"
        again.notes["doubt"] = earlier.notes["doubt"]


def _open_elements(trace: Trace) -> int:
    return sum(int(each.undecided.sum()) for outputs in trace.case.expected for each in outputs.values())


class Doubts:
    """The doubtful findings on one backend. They stay apart from its bugs, so that they never hide one."""

    def __init__(
        self,
        judge: Judge,
        others: Sequence[Judge],
        stop: Callable[[], bool],
        report: Callable[[Finding], None],
    ) -> None:
        self._judge, self._stop, self._report = judge, stop, report
        self._others = independent(judge, others)
        self._ids: dict[Bug, str] = {}

    def examine(self, trace: Trace) -> str | None:
        """The ID of the doubtful finding that a case shows, given that nothing in it is wrong."""
        has_witnesses = len(self._judge.target.usual_configs) > 1 or len(self._others) > 1
        if not has_witnesses or not (strictly_open := _open_elements(trace)):
            return None
        with ordinary(), suppress(Stopped):
            usual = draft_of(trace).traced()
            if not usual or _open_elements(usual) == strictly_open:
                return None
            verdict = self._dissent(usual)
            if verdict.failure:
                thorough = not self._judge.backend.slow
                minimizer = Minimizer(usual, verdict.failure, self._dissent, thorough, self._stop)
                if minimizer.run() and (final := self._dissent(minimizer.best)).failure:
                    return self._file(finding_of(self._judge, minimizer, final, True), minimizer.best, final)
        return None

    def _dissent(self, trace: Trace) -> Verdict:
        """A verdict that fails only if the values differ from the ordinary answer, and others give that."""
        verdict = self._judge(trace)
        differs = verdict.status == "failed" and verdict.failure and verdict.failure.kind == "value"
        return verdict if differs and self._witnesses(trace, verdict) else Verdict("passed")

    def _witnesses(self, trace: Trace, verdict: Verdict) -> list[str]:
        """The compiler's own configurations that give the ordinary answer, or else two other backends."""
        if own := [config for config, status in verdict.configs.items() if status == "passed"]:
            return [f"its configuration {config}" for config in own]
        agreeing = [each for each in self._others if each(trace).status == "passed"]
        families = {each.backend.family or each.backend.name for each in agreeing}
        return [each.target.label for each in agreeing] if len(families) > 1 else []

    def _file(self, finding: Finding, trace: Trace, verdict: Verdict) -> str:
        bug = Bug.of(finding)
        if known := next((each for each in self._ids if each.covers(bug)), None):
            return self._ids[known]
        finding.id = self._ids[bug] = f"{bug.id}-open"
        finding.doubtful = finding.ordinary = True
        finding.notes["doubt"] = (
            f"In its configuration {finding.failure.config}, {self._judge.target.label} says that "
            f"{finding.failure.message}. The spec allows that, but NumPy's ordinary answer also comes from "
            f"{listed(self._witnesses(trace, verdict))}."
        )
        with suppress(Stopped):
            confirm(finding, self._judge)
            blame(finding, self._judge, trace)
        self._report(finding)
        return finding.id
