"""Ask the baseline whether it has a finding's bug too."""

from collections.abc import Iterator

from backends.host.process import Stopped
from corpus.failure import Failure
from corpus.finding import Finding
from corpus.proto import invalidity
from fuzz.graphs.converting import at_opset
from fuzz.graphs.cut import draft_of
from fuzz.judging.judge import Judge, Verdict
from oracles.evaluate import Trace, make_trace
from reports.wording import gist

_OLDEST_OPSET = 11


def baseline_shares(finding: Finding, judge: Judge, baseline: Judge) -> bool:
    """If the baseline neither shares the failure nor gets the case right, the finding gets a note on why."""
    name, ours = f"The baseline, {baseline.target.spec},", finding.failure
    try:
        verdict = _answer(make_trace(finding.case.graph, finding.case.inputs), ours, judge, baseline)
    except Stopped:
        finding.notes["baseline"] = f"{name} could not be asked before the run ended."
        return False
    words = gist(verdict.failure.message, 200) if verdict.failure else "it gave no verdict"
    if verdict.status == "failed" and verdict.failure:
        if verdict.failure.sort == ours.sort:
            return True
        finding.notes["baseline"] = f"{name} fails on this case in another way: {words}"
    elif verdict.status != "passed":
        finding.notes["baseline"] = f"{name} could not be asked about this case: {words}"
    return False


def _answer(trace: Trace, failure: Failure, judge: Judge, baseline: Judge) -> Verdict:
    """An older release may not load the case's opset. It is then asked at one where the bug shows too."""
    verdict = baseline(trace)
    if verdict.status == "unsupported" and baseline.backend.front_end.reads_onnx:
        for older in _at_older_opsets(trace):
            answer = baseline(older)
            if answer.status in ("passed", "failed") and judge(older).fails_like(failure):
                return answer
    return verdict


def _at_older_opsets(trace: Trace) -> Iterator[Trace]:
    for opset in range(trace.graph.opset - 1, _OLDEST_OPSET - 1, -1):
        older = at_opset(draft_of(trace), opset).traced()
        if older and not invalidity(older.case.model):
            yield older
