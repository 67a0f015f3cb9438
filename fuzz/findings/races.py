"""Say how often a failure shows, if it may depend on how threads or memory happen to fall."""

from corpus.finding import Finding
from fuzz.judging.judge import Judge
from oracles.evaluate import Trace

_RUNS, _RUNS_IF_SLOW = 40, 8


def measure_rate(finding: Finding, judge: Judge, trace: Trace) -> None:
    """A failure that has not always repeated is counted, and so is one that needs special settings."""
    failure = finding.failure
    may_race = failure.config in judge.backend.occasional or failure.config not in judge.backend.configs
    if failure.kind == "timeout" or not (finding.flaky or may_race):
        return
    runs = _RUNS_IF_SLOW if judge.backend.slow or failure.kind == "crash" else _RUNS
    failed = sum(judge(trace, {failure.config}).fails_like(failure) for _ in range(runs))
    if failed < runs:
        finding.flaky = True
        finding.notes["rate"] = (
            f"It failed in {failed} of {runs} further runs in the configuration {failure.config}."
        )
