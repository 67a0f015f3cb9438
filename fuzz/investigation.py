"""From a failing case to a finding: minimize it, name it, and learn what a maintainer will ask."""

import platform
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from backends.process import Stopped
from backends.protocol import Unsupported
from corpus.case import Expected
from corpus.failure import Failure
from corpus.finding import Finding, Setup
from corpus.pattern import Condition, Pattern
from fuzz.blame import blame, reach
from fuzz.bugs import IDLE, bug_id
from fuzz.confirming import confirm
from fuzz.identity import pattern_of
from fuzz.judge import Judge, Verdict, tensor_types
from fuzz.minimize.minimizer import Minimizer
from fuzz.minimize.nodes import suspects
from oracles.compare import compare
from oracles.evaluate import Trace, trace


def minimizer_for(
    judge: Judge,
    source: Trace,
    verdict: Verdict,
    stop: Callable[[], bool] = lambda: False,
    improved: Callable[[Trace, Failure], None] = lambda source, failure: None,
    limit: float | None = None,
) -> Minimizer:
    """Candidates run only in the configuration that failed, unless its words are a refusal.

    Whoever cuts the time `limit` must confirm a hang afterwards.
    """
    failure = verdict.failure
    assert failure
    first = next(iter(judge.target.configs))
    only = {failure.config, first} if judge.session.refuses(failure) else {failure.config}
    thorough = not judge.slow and failure.kind not in ("timeout", "crash")
    return Minimizer(source, failure, lambda each: judge(each, only, limit), thorough, stop, improved)


def pattern_for(judge: Judge, source: Trace, needed: Collection[Condition], verdict: Verdict) -> Pattern:
    """The configuration is a condition if the first one passes, or, among equals, if any other does."""
    assert verdict.failure
    statuses = list(verdict.configs.values())
    told_apart = "passed" in (statuses if judge.backend.independent_configs else statuses[:1])
    config = {("config", verdict.failure.config)} if told_apart else set()
    return pattern_of(judge.backend.name, source, {*needed, *config})


def last_verdict(judge: Judge, minimizer: Minimizer, first: Verdict) -> Verdict:
    """On the minimized case, in every configuration."""
    with suppress(Stopped):
        if minimizer.failure.kind != "timeout":
            verdict = judge(minimizer.best)
            if verdict.failure and verdict.failure.kind == "crash":
                verdict = judge(minimizer.best)  # in a new process, which no earlier case has damaged
            if verdict.status == "failed":
                return verdict
    return replace(first, failure=minimizer.failure)


@cache
def _text(path: Path) -> str:
    return path.read_text("utf-8")


def finding_for(judge: Judge, source: Trace, verdict: Verdict, pattern: Pattern) -> Finding:
    """What can be said without running the compiler again."""
    failure, backend, target = verdict.failure, judge.backend, judge.target
    assert failure
    nodes, translated = source.graph.nodes, None
    if backend.translate:
        with suppress(Unsupported):
            translated = judge.program(source).decode()
    setup = Setup(
        spec=target.spec,
        versions=judge.session.versions,
        version=judge.session.version,
        platform=platform.platform(),
        runner=_text(backend.runner),
        settings=dict(target.configs.get(failure.config) or next(iter(target.configs.values()))),
        environment=dict(target.environment),
        timeout=judge.session.timeout,
        rewriter=backend.rewriter,
        source=translated,
        issue_template=backend.issue_template,
        home=backend.home,
    )
    # An Identity or the like is most often there only to give the node at fault a reader.
    named = suspects(source.graph, failure)
    telling = [node for node in (*nodes, *named) if node.op not in (*IDLE, "Constant")]
    culprit = nodes.index((telling or named or nodes)[-1])
    explanation = backend.explain(failure.message, failure.log) if backend.explain else None
    types, configs = tensor_types(source), dict[str, str](verdict.configs)
    return Finding(
        bug_id(pattern, failure),
        pattern,
        source.case,
        types,
        failure,
        culprit,
        setup,
        configs,
        explanation=explanation,
    )


def minimized(judge: Judge, source: Trace, verdict: Verdict) -> Finding:
    """The finding for a failing case, however long minimizing it takes."""
    minimizer = minimizer_for(judge, source, verdict)
    minimizer.run()
    final = last_verdict(judge, minimizer, verdict)
    pattern = pattern_for(judge, minimizer.best, minimizer.needed, final)
    return replace(finding_for(judge, minimizer.best, final, pattern), minimized=True)


def investigate(finding: Finding, judge: Judge, others: Sequence[Judge] = ()) -> None:
    """Fill in what takes more runs, the most important first, for as long as the run lasts."""
    source = trace(finding.case.graph, finding.case.inputs)
    with suppress(Stopped):
        confirm(finding, judge)
        consult(finding, judge, source, others)
        program = judge.program(source)
        finding.attachments = (
            judge.session.tool("ir", program, source.case.inputs, finding.setup.settings) or {}
        )
        if not finding.flaky and finding.failure.kind != "timeout":
            blame(finding, judge, source)
            reach(finding, judge, source)


def consult(finding: Finding, judge: Judge, source: Trace, others: Sequence[Judge]) -> None:
    """Try the case on the other backends. If all independent ones give this same result, we may be wrong."""

    def family(each: Judge) -> str:
        return each.backend.family or each.backend.name

    independent = []
    for other in others:
        opinion = finding.opinions[other.target.label] = _opinion(finding, other(source))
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
