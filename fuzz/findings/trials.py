"""Find out which traits of its case a failure needs."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from corpus.finding import Finding
from corpus.operators import IDLE
from corpus.pattern import Condition
from corpus.proto import invalidity
from fuzz.findings.effects import WRONG_VALUES, effect
from fuzz.findings.ignoring import ignored_setting, settings_of
from fuzz.findings.phrases import condition_phrases
from fuzz.findings.saturation import fails_to_saturate
from fuzz.findings.shared_code import shared_code
from fuzz.findings.traits import busy_nodes, last_resort, traits
from fuzz.findings.traits.of_values import odd_value
from fuzz.findings.traits.trait import Trait
from fuzz.graphs.cut import Draft
from fuzz.graphs.queries import working_nodes
from fuzz.grouping.causes import IGNORED, SATURATION, TYPE_IN, TYPE_OF
from fuzz.grouping.conditions import NodeInCase, implied_by
from fuzz.grouping.patterns import conditions_of, without
from fuzz.judging.judge import Judge, Verdict
from fuzz.judging.passes import passes_on
from oracles.evaluate import Trace
from reports.wording import gist

_RUNS, _RUNS_IF_COSTLY = 40, 10
_EDITS = 3  # the most cures, controls or counterexamples of one trait that are run
_LATER_STAGES = {"import": ("compile", "run"), "compile": ("run",)}
_PADDINGS = (16, 40)  # characters; a C++ string of up to 15 needs no allocation


def same_result(one: Trace, other: Trace) -> bool:
    """In the outputs that both have."""
    pairs = (
        (ours[name].value.astype(np.float64), theirs[name].value.astype(np.float64))
        for ours, theirs in zip(one.case.expected, other.case.expected)
        for name in ours.keys() & theirs.keys()
    )
    return all(a.shape == b.shape and np.allclose(a, b, equal_nan=True) for a, b in pairs)


def _implied(trace: Trace) -> frozenset[Condition]:
    held = conditions_of(trace)
    return held | implied_by(held)


def _is_uniform(trace: Trace) -> bool:
    """Whether each result has several elements that are all the same, as when they saturate."""
    results = (each.value for each in trace.case.expected[0].values())
    return all(each.size > 1 and (each == each.flat[0]).all() for each in results)


def _with_longer_names(trace: Trace, padding: int) -> Draft:
    """An edit that changes nothing but where a compiler's allocations end up."""

    def longer(name: str) -> str:
        return name and name + "_" * padding

    feeds = [{longer(name): array for name, array in feed.items()} for feed in trace.case.inputs]
    return Draft(trace.graph.renamed(longer), feeds)


def _wrong_type(finding: Finding, trace: Trace) -> str:
    """The cause of a lone node's wrong type, which a reader of its result may turn into an error."""
    node, *more = working_nodes(trace.graph)
    return TYPE_OF + node.op if finding.failure.kind == "dtype" and not more and node.op not in IDLE else ""


class _Trials:
    """Runs the edits of one finding's case, each at most once."""

    def __init__(self, finding: Finding, judge: Judge, trace: Trace) -> None:
        self._finding, self._judge, self._trace = finding, judge, trace
        is_costly = judge.backend.slow or finding.failure.kind == "crash"
        self._last_run = judge.runs + (_RUNS_IF_COSTLY if is_costly else _RUNS)
        # The draft is kept, so that its ID is not used again.
        self._seen: dict[int, tuple[Draft, tuple[Trace, Verdict] | None]] = {}
        #: The traits without which an error gives way to a later failure, most likely of another bug.
        self.hiding_a_bug: list[Trait] = []

    def _run(self, draft: Draft, must_agree: bool) -> tuple[Trace, Verdict] | None:
        case, judge = draft.traced(), self._judge
        if not case or invalidity(case.case.model) or (must_agree and not same_result(self._trace, case)):
            return None
        if judge.session.forks:
            judge.session.renew()  # or what one run has written or damaged in memory may decide the next
        return case, judge(case, judge.configs_showing(self._finding.failure), judge.brief_limit)

    def _runs(self, drafts: Iterable[Draft], must_agree: bool = False) -> Iterator[tuple[Trace, Verdict]]:
        for draft in drafts:
            if id(draft) not in self._seen:
                self._seen[id(draft)] = draft, self._run(draft, must_agree)
            yield from filter(None, [self._seen[id(draft)][1]])

    def one_fails(self, drafts: Iterable[Draft]) -> bool:
        return any(each.fails_like(self._finding.failure) for _, each in islice(self._runs(drafts), _EDITS))

    def _escapes(self, case: Trace) -> bool:
        """Whether a cure also removes a condition, hides any fault, or breaks the pattern of the pass."""
        if self._finding.failure.kind == "value" and _is_uniform(case) and not _is_uniform(self._trace):
            return True
        if not {each for each in self._finding.pattern.conditions if each.name != "config"} <= _implied(case):
            return True
        blame = self._finding.blame
        return (
            bool(blame)
            and passes_on(self._judge, case, self._finding.setup.settings).get(blame or "") is False
        )

    def needs(self, trait: Trait) -> bool:
        if self._judge.runs >= self._last_run or self.one_fails(trait.counterexamples):
            return False
        for case, verdict in islice(self._runs(trait.cures, trait.is_spelling), _EDITS):
            if verdict.status == "passed" and (trait.is_spelling or not self._escapes(case)):
                return self._is_controlled(trait)
        if self._finding.failure.kind == "error" and (trait.is_spelling or trait.is_rare):
            verdicts = (each for _, each in islice(self._runs(trait.cures, trait.is_spelling), _EDITS))
            if any(self._gets_further(trait, each) for each in verdicts) and self._is_controlled(trait):
                self.hiding_a_bug.append(trait)
        return False

    def _gets_further(self, trait: Trait, verdict: Verdict) -> bool:
        """Whether a cure has come past the error. One that changes the model may meet an earlier error."""
        ours, theirs = self._finding.failure, verdict.failure
        if verdict.status != "failed" or not theirs or verdict.fails_like(ours):
            return False
        is_other = trait.is_spelling and gist(theirs.message) != gist(ours.message)
        return is_other or theirs.is_wrong_result or theirs.stage in _LATER_STAGES.get(ours.stage, ())

    def is_prerequisite(self, condition: Condition, at: NodeInCase) -> bool:
        """Whether the case is refused without a setting, or fails before it gets as far.

        An attribute's value may be the trigger all the same, unless its default fails too when written out.
        """
        ours, name = self._finding.failure, condition.name
        with_default = [at.edited(attrs={**at.node.attrs, name: at.spec.defaults.get(name)})]
        for _, verdict in islice(self._runs(without(self._trace, condition)), 1):
            theirs = verdict.failure
            if theirs and theirs.kind in ("error", "crash") and not verdict.fails_like(ours):
                is_earlier = theirs.stage not in _LATER_STAGES.get(ours.stage, ())
                return is_earlier and (name not in at.node.attrs or self.one_fails(with_default))
        return False

    def _is_controlled(self, trait: Trait) -> bool:
        return trait.controls is None or self.one_fails(trait.controls)


def _prerequisites(finding: Finding, trace: Trace, trials: _Trials) -> list[str]:
    """The settings that only get a lone node past another failure. In a pattern, a fusion may need them."""
    nodes, held = busy_nodes(trace), conditions_of(trace)
    return [
        each.name
        for at in (nodes if len(nodes) == 1 else ())
        for each in settings_of(finding)
        if each.value == "set" and each in held
        if each.name in (*at.spec.defaults, *(operand.formal for operand in at.operands))
        if trials.is_prerequisite(each, at)
    ]


def try_traits(finding: Finding, judge: Judge, trace: Trace) -> None:
    """Give the finding its triggers, a note on them, and its cause if one of them is that."""
    ignored, trials = ignored_setting(finding, judge, trace), _Trials(finding, judge, trace)
    finding.prerequisites = [name for name in _prerequisites(finding, trace, trials) if name != ignored]
    groups = traits(trace, finding.failure.kind == "value")
    needed = [trait for group in groups for trait in islice(filter(trials.needs, group), 1)]
    is_unexplained = not (needed or ignored or finding.blame or condition_phrases(finding))
    if is_unexplained:
        needed = list(islice(filter(trials.needs, last_resort(trace)), 1))
    if not (needed or ignored) and effect(finding) == WRONG_VALUES:
        needed = list(filter(trials.needs, odd_value(trace, finding.failure)))
    worth_naming = [each for each in trials.hiding_a_bug if is_unexplained or each.is_rare]
    hiding_a_bug = [] if needed else worth_naming[:1]
    # A memory fault may go away with any edit, and then even with other names.
    is_of_memory = finding.fills_memory or finding.failure.kind == "crash"
    if (
        needed
        and is_of_memory
        and not all(trials.one_fails([_with_longer_names(trace, n)]) for n in _PADDINGS)
    ):
        needed = []
    # Which values and shapes show that a setting is ignored goes without saying.
    needed = [each for each in needed if not ignored or each.is_spelling or ignored in each.phrase.split()]
    finding.triggers = [each.phrase for each in (*needed, *hiding_a_bug) if each.phrase]
    finding.rare_triggers = [each.phrase for each in (*needed, *hiding_a_bug) if each.is_rare]
    dtype = next((each.value for each in sorted(finding.pattern.conditions) if each.name == "dtype"), "")
    causes = [  # the surest first
        IGNORED + ignored if ignored else "",
        *(each.cause for each in needed if each.is_spelling),
        finding.cause,
        *(each.cause for each in needed),
        f"{TYPE_IN}{finding.within}: {dtype}" if finding.within and dtype else "",
        SATURATION if fails_to_saturate(finding) else "",
        shared_code(finding),
        _wrong_type(finding, trace),
    ]
    finding.cause = next(filter(None, causes), "")
    sentences = [f"The result is the one that the model gives without {ignored}."] * bool(ignored)
    sentences += [
        f"If {each.unless}, this error goes away, but the case fails in another way." for each in hiding_a_bug
    ]
    sentences += [f"Without {name}, the case fails in another way." for name in finding.prerequisites]
    if sentences := [*sentences, *(f"It passes if {each.unless}." for each in needed)]:
        finding.notes["traits"] = " ".join(sentences)
