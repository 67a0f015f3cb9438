"""Try a finding's case on the other backends of a run."""

from collections.abc import Sequence

from corpus.case import Expected
from corpus.finding import Finding
from fuzz.judging.judge import Judge, Verdict
from oracles.compare import compare
from oracles.evaluate import Trace


def independent(judge: Judge, others: Sequence[Judge]) -> list[Judge]:
    """Those that compute results themselves, with other kernels than the judge's compiler."""

    def family(each: Judge) -> str:
        return each.backend.family or each.backend.name

    return [each for each in others if family(each) != family(judge) and not each.backend.rewriter]


def consult(finding: Finding, judge: Judge, trace: Trace, others: Sequence[Judge]) -> None:
    """The reference may be wrong if every independent backend gives this same result, and none gives ours."""
    for other in others:
        finding.opinions[other.target.label] = _opinion(finding, other(trace))
    opinions = {finding.opinions[each.target.label] for each in independent(judge, others)}
    seconded = any(finding.opinions[e.target.label] == "agrees" for e in others if not e.backend.rewriter)
    finding.doubtful = opinions & {"same", "differs"} == {"same"} and not seconded


def _opinion(finding: Finding, verdict: Verdict) -> str:
    ours, theirs = finding.failure, verdict.failure
    if verdict.status != "failed" or theirs is None:
        return "agrees" if verdict.status == "passed" else "unsupported"
    if not theirs.is_wrong_result:
        return "fails"
    if (
        ours.actual is None
        or theirs.actual is None
        or (ours.output, ours.input_set) != (theirs.output, theirs.input_set)
    ):
        return "differs"
    bound = finding.case.expected[ours.input_set][ours.output].bound
    near = Expected(ours.actual, 2 * bound if bound.shape == ours.actual.shape else bound.max(initial=0))
    return "differs" if compare({ours.output: near}, [theirs.actual]) else "same"
