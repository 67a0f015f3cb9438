"""Find out which traits of its case a failure needs."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from corpus.finding import Finding
from corpus.proto import invalidity
from fuzz.findings.effects import fails_to_saturate
from fuzz.findings.ignoring import ignored_setting
from fuzz.findings.traits import traits
from fuzz.findings.traits.trait import Trait
from fuzz.graphs.cut import Draft
from fuzz.grouping.causes import IGNORED, SATURATION
from fuzz.judging.judge import Judge, Verdict
from oracles.evaluate import Trace

_RUNS, _RUNS_IF_COSTLY = 40, 10
_EDITS = 3  # the most cures, controls or counterexamples of one trait that are run


def same_result(one: Trace, other: Trace) -> bool:
    """In the outputs that both have."""
    pairs = (
        (ours[name].value.astype(np.float64), theirs[name].value.astype(np.float64))
        for ours, theirs in zip(one.case.expected, other.case.expected)
        for name in ours.keys() & theirs.keys()
    )
    return all(a.shape == b.shape and np.allclose(a, b, equal_nan=True) for a, b in pairs)


def try_traits(finding: Finding, judge: Judge, trace: Trace) -> None:
    """Give the finding its triggers, a note on them, and its cause if one of them is that."""
    if ignored := ignored_setting(finding, judge, trace):
        finding.triggers, finding.cause = [], IGNORED + ignored
        finding.notes["traits"] = f"The result is the one that the model gives without {ignored}."
        return
    is_costly = judge.backend.slow or finding.failure.kind == "crash"
    last_run = judge.runs + (_RUNS_IF_COSTLY if is_costly else _RUNS)

    seen: dict[int, tuple[Draft, Verdict | None]] = {}  # the draft is kept, so that its ID is not used again

    def verdict(draft: Draft, must_agree: bool) -> Verdict | None:
        case = draft.traced()
        if not case or invalidity(case.case.model) or (must_agree and not same_result(trace, case)):
            return None
        return judge(case, judge.configs_showing(finding.failure), judge.brief_limit)

    def verdicts(drafts: Iterable[Draft], must_agree: bool = False) -> Iterator[Verdict]:
        for draft in drafts:
            if id(draft) not in seen:
                seen[id(draft)] = draft, verdict(draft, must_agree)
            yield from filter(None, [seen[id(draft)][1]])

    def one_fails(drafts: Iterable[Draft]) -> bool:
        return any(each.fails_like(finding.failure) for each in islice(verdicts(drafts), _EDITS))

    def is_needed(trait: Trait) -> bool:
        return (
            judge.runs < last_run
            and not one_fails(trait.counterexamples)
            and any(
                each.status == "passed" for each in islice(verdicts(trait.cures, trait.is_spelling), _EDITS)
            )
            and (trait.controls is None or one_fails(trait.controls))
        )

    groups = traits(trace, finding.failure.kind == "value")
    needed = [trait for group in groups for trait in islice(filter(is_needed, group), 1)]
    finding.triggers = [each.phrase for each in needed]
    # A spelling is the surest cause, since its cure changes nothing else.
    causes = [*(each.cause for each in needed if each.is_spelling), finding.cause, *(e.cause for e in needed)]
    finding.cause = next(filter(None, causes), SATURATION if fails_to_saturate(finding) else "")
    if needed:
        finding.notes["traits"] = " ".join(f"It passes if {each.unless}." for each in needed)
