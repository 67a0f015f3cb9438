"""From a failing case to a finding: minimize it, name it, and learn what a maintainer will ask."""

import platform
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from backends.host.process import Stopped
from backends.processor import operating_system
from backends.protocol import Unsupported
from corpus.finding import RATE, Finding, Setup
from corpus.operators import IDLE
from corpus.pattern import Condition, Pattern
from fuzz.findings.blame import blame
from fuzz.findings.confirming import choose_repro, confirm, offered_setups
from fuzz.findings.opinions import consult
from fuzz.findings.particulars import edge_case_cause
from fuzz.findings.races import may_race, measure_rate
from fuzz.findings.reach import reach
from fuzz.findings.trials import try_traits
from fuzz.findings.worst import Worsener
from fuzz.graphs.cut import Draft, declared
from fuzz.graphs.queries import suspects
from fuzz.grouping.bugs import Bug
from fuzz.grouping.patterns import pattern_of
from fuzz.judging.judge import Judge, Status, Verdict
from fuzz.minimize.minimizer import Minimizer
from oracles.evaluate import Trace, make_trace


def minimizer_for(
    judge: Judge,
    trace: Trace,
    verdict: Verdict,
    stop: Callable[[], bool] = lambda: False,
    improved: Callable[[Trace], None] = lambda trace: None,
    limit: float | None = None,
    steady: bool = False,
) -> Minimizer:
    """Candidates run only in the configuration that failed, and in the first too if the error is a refusal.

    A caller that shortens the time `limit` must confirm a hang afterwards. A `steady` minimizer never
    trades the failure for another, as a user who asks about one failure expects.
    """
    failure = verdict.failure
    assert failure
    only = judge.configs_showing(failure)
    thorough = not judge.backend.slow and failure.kind not in ("timeout", "crash")

    limit = limit or (None if steady or failure.kind == "timeout" else judge.brief_limit)

    def judged(candidate: Trace) -> Verdict:
        found = judge(candidate, only, limit)
        # A candidate that survives may have damaged the heap, and the next would get the blame.
        if failure.kind == "crash" and not found.fails_like(failure):
            judge.session.renew()
        is_other = steady and found.status == "failed" and not found.fails_like(failure)
        return Verdict("undecided") if is_other else found

    imports = judge.imports if judge.backend.imports_alone and failure.kind == "error" else None
    return Minimizer(trace, failure, judged, thorough, stop, improved, imports)


def without_unrelated_nodes(judge: Judge, minimizer: Minimizer, stop: Callable[[], bool]) -> Minimizer:
    """Try once more, in a new process, to do without the nodes that the wrong output does not depend on.

    An output that is never written is right by chance if an earlier candidate left its value in that memory.
    """
    best, failure = minimizer.best, minimizer.failure
    if failure.kind != "value" or len(best.graph.ancestors([failure.output])) == len(best.graph.nodes):
        return minimizer
    alone = Draft(replace(best.graph, outputs=declared(best, [failure.output])), best.case.inputs).traced()
    with suppress(Stopped):
        judge.session.renew()
        if alone and (verdict := judge(alone, judge.configs_showing(failure))).fails_like(failure):
            again = minimizer_for(judge, alone, verdict, stop)
            return again if again.run() else minimizer
    return minimizer


def pattern_for(judge: Judge, trace: Trace, needed: Collection[Condition], verdict: Verdict) -> Pattern:
    """The configuration is a condition if the first one passes. Of independent ones, any other may pass."""
    assert verdict.failure
    statuses = list(verdict.configs.values())
    told_apart = "passed" in (statuses if judge.backend.independent_configs else statuses[:1])
    config = {Condition("config", verdict.failure.config)} if told_apart else set()
    return pattern_of(judge.backend.name, trace, {*needed, *config}, verdict.failure.output)


def last_verdict(judge: Judge, minimizer: Minimizer, first: Verdict, steady: bool = False) -> Verdict:
    """The verdict on the minimized case in every configuration."""
    with suppress(Stopped):
        if minimizer.failure.kind != "timeout":
            verdict = judge(minimizer.best)
            if verdict.failure and verdict.failure.kind == "crash":
                verdict = judge(minimizer.best)  # in a new process, which no earlier case has damaged
            if verdict.fails_like(minimizer.failure) if steady else verdict.status == "failed":
                return verdict
    return replace(first, failure=minimizer.failure)


def finding_for(judge: Judge, trace: Trace, verdict: Verdict, pattern: Pattern) -> Finding:
    """What can be said without running the compiler again. The ID is left for `investigate` to fill in."""
    failure, backend, target = verdict.failure, judge.backend, judge.target
    assert failure
    nodes, translated = trace.graph.nodes, None
    if not backend.front_end.reads_onnx:
        with suppress(Unsupported):
            translated = judge.encode(trace).decode()
    setup = Setup(
        spec=target.spec,
        versions=judge.session.versions,
        version=judge.session.version,
        platform=platform.platform(),
        runner=backend.runner.read_text("utf-8"),
        settings=dict(target.configs.get(failure.config) or next(iter(target.configs.values()))),
        environment=dict(target.environment),
        timeout=judge.session.timeout,
        rewriter=backend.rewriter,
        source=translated,
        issue_template=backend.issue_template,
        home=backend.home,
        system=operating_system(),
    )
    # An Identity or the like is most often there only to give the node at fault a reader.
    named = suspects(trace.graph, failure)
    telling = [node for node in (*nodes, *named) if node.operator not in (*IDLE, "Constant")]
    culprit = nodes.index((telling or named or nodes)[-1])
    explanation = backend.explain(failure.message, failure.log) if backend.explain else None
    finding = Finding("", pattern, trace.case, trace.types, failure, culprit, setup, dict(verdict.configs))
    return replace(finding, explanation=explanation)


def finding_of(judge: Judge, minimizer: Minimizer, verdict: Verdict, finished: bool) -> Finding:
    pattern = pattern_for(judge, minimizer.best, minimizer.needed, verdict)
    return replace(finding_for(judge, minimizer.best, verdict, pattern), minimized=finished)


def minimized(
    judge: Judge, trace: Trace, verdict: Verdict, stop: Callable[[], bool] = lambda: False
) -> Finding:
    minimizer = minimizer_for(judge, trace, verdict, stop)
    finished = minimizer.run()
    return finding_of(judge, minimizer, last_verdict(judge, minimizer, verdict), finished)


def _worsen(finding: Finding, judge: Judge, trace: Trace, others: Sequence[Judge]) -> Trace:
    """Give the finding the worst form of its case, if a repro of that fails too. Its ID stays."""
    search = Worsener(finding, judge, trace)
    search.run()
    if search.best is trace or not (verdict := judge(search.best)).fails_like(search.failure):
        return trace
    pattern = pattern_of(judge.backend.name, search.best, finding.pattern.conditions, search.failure.output)
    fresh = finding_for(judge, search.best, verdict, pattern)
    shown = ("pattern", "case", "types", "failure", "culprit", "setup", "configs", "explanation")
    worse = replace(finding, notes=dict(finding.notes), **{name: getattr(fresh, name) for name in shown})
    if len(search.best.graph.nodes) > len(trace.graph.nodes):  # the readers that were added are not at fault
        worse.culprit = finding.culprit
    if worse.within and worse.failure.stage != "compile":  # this form gets through that pass
        worse.within = None
        del worse.notes["pass"]
    worse.opinions = {}
    consult(worse, judge, search.best, others)
    # Another kind of failure may depend on memory, so its repro needs a new process.
    anew = worse.failure.kind != finding.failure.kind
    if worse.doubtful or not choose_repro(worse, judge, anew):  # a doubt here must not hide the other form
        return trace
    if Bug.of(worse) != Bug.of(finding):
        if worse.failure.signature != finding.failure.signature:
            worse.cause = Bug.of(worse).id
        worse.smallest = replace(finding, id=finding.id or Bug.of(finding).id, notes=dict(finding.notes))
    vars(finding).update(vars(worse))
    return search.best


def investigate(finding: Finding, judge: Judge, others: Sequence[Judge] = (), worsen: bool = True) -> None:
    """Fill in what takes more runs, the most important first, for as long as the run lasts."""
    trace = make_trace(finding.case.graph, finding.case.inputs)
    with suppress(Stopped):
        if may_race(finding, judge) and RATE not in finding.notes:
            measure_rate(finding, judge, trace)
        confirm(finding, judge)
        consult(finding, judge, trace, others)
        worsen = worsen and finding.minimized and not finding.doubtful
        # New memory is often zero, so a result that is never written fails by itself only with other values.
        if worsen and finding.flaky and finding.fills_memory:
            trace, worsen = _worsen(finding, judge, trace, others), False
            confirm(finding, judge)
        is_steady = not (finding.flaky or RATE in finding.notes or finding.failure.kind == "timeout")
        if is_steady:
            blame(finding, judge, trace)
        if is_steady and worsen:
            trace = _worsen(finding, judge, trace, others)
        finding.attachments = judge.ir(trace, finding.setup.settings)
        # A script that fails only with filled memory is flaky, although its case fails in each of our runs.
        is_triable = is_steady or (finding.flaky and finding.fills_memory)
        if is_triable and finding.minimized and judge.backend.front_end.reads_onnx:
            try_traits(finding, judge, trace)
        if is_steady:
            reach(finding, judge, trace)
    if finding.minimized and judge.backend.front_end.reads_onnx:
        finding.cause = finding.cause or edge_case_cause(finding)
    finding.id = finding.id or Bug.of(finding).id


def gap_example(judge: Judge, trace: Trace, verdict: Verdict, stop: Callable[[], bool]) -> Finding:
    """A small case that the compiler refuses in the same words, with the conditions that this needs."""
    failure = verdict.failure
    assert failure

    def still_refused(candidate: Trace) -> Verdict:
        again = judge(candidate, {failure.config} if failure.config else None)
        # A case that fails in another way does not show what the refusal needs.
        statuses: dict[str, Status] = {"unsupported": "failed", "failed": "undecided"}
        return replace(again, status=statuses.get(again.status, "passed"))

    minimizer = Minimizer(trace, failure, still_refused, thorough=False, stop=stop)
    needed = frozenset[Condition]()
    with suppress(Stopped):
        minimizer.shrink(briefly=True)
        minimizer.drop_conditions(variations=0)
        needed = minimizer.needed
        minimizer.tidy()
    pattern = pattern_of(judge.backend.name, minimizer.best, needed)
    gap = finding_for(judge, minimizer.best, replace(verdict, failure=minimizer.failure), pattern)
    return replace(gap, gap=True, minimized=True, setup=offered_setups(gap, judge)[0])
