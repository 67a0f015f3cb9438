"""Say how often a failure shows, where that may depend on how threads happen to be scheduled."""

from corpus.finding import RATE, Finding
from fuzz.judging.judge import Judge
from oracles.evaluate import Trace

_RUNS, _RUNS_IF_SLOW = 40, 8


def may_race(finding: Finding, judge: Judge) -> bool:
    """A backend's usual configurations have one thread. Any other may have more."""
    config, backend = finding.failure.config, judge.backend
    return finding.failure.kind != "timeout" and (
        config in backend.occasional or config not in backend.configs
    )


def measure_rate(finding: Finding, judge: Judge, trace: Trace) -> int:
    """Run the case again, and return how often it failed. Unless that is always, the finding gets a note."""
    failure = finding.failure
    runs = _RUNS_IF_SLOW if judge.backend.slow or failure.kind == "crash" else _RUNS
    failed = sum(judge(trace, {failure.config}).fails_like(failure) for _ in range(runs))
    if failed < runs:
        finding.notes[RATE] = f"It does not always show: {failed} of {runs} further runs failed."
    return failed
