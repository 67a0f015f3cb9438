"""Try a finding's case on the other backends of a run."""

from collections.abc import Sequence

from corpus.case import Expected
from corpus.finding import Finding
from fuzz.judging.judge import Judge, Verdict
from oracles.compare import compare
from oracles.evaluate import Trace


def consult(finding: Finding, judge: Judge, trace: Trace, others: Sequence[Judge]) -> None:
    """If every independent backend gives this same result, the reference may be wrong."""

    def family(each: Judge) -> str:
        return each.backend.family or each.backend.name

    independent = []
    for other in others:
        opinion = finding.opinions[other.target.label] = _opinion(finding, other(trace))
        if (
            family(other) != family(judge)
            and not other.backend.rewriter
            and opinion in ("agrees", "same", "differs")
        ):
            independent.append(opinion)
    finding.doubtful = set(independent) == {"same"}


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
