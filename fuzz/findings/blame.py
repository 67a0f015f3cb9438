"""Name the pass that a failure needs."""

from collections.abc import Callable, Sequence
from typing import Any

from backends.protocol import Settings
from corpus.finding import Finding
from fuzz.judging.judge import Judge, Verdict
from fuzz.judging.passes import passes_on
from oracles.evaluate import Trace

_MOST_SUSPECTS = 5


def _without(settings: Settings, passes: Sequence[str]) -> dict[str, Any]:
    return {**settings, "disabled": [*settings.get("disabled", ()), *passes]}


def verdict_without(passes: Sequence[str], judge: Judge, trace: Trace, config: str) -> Verdict:
    settings = _without(judge.target.configs[config], passes)
    return judge.one(judge.encode(trace), trace.case, config, settings)


def blame(finding: Finding, judge: Judge, trace: Trace) -> None:
    settings = finding.setup.settings
    if finding.configs.get(judge.first_config) == "passed":
        finding.workaround = dict(judge.target.configs[judge.first_config])
    if finding.failure.stage == "import":
        return
    if finding.failure.stage == "compile":
        finding.within = judge.session.tool("stopped_in", judge.encode(trace), trace.case.inputs, settings)
    if finding.within:
        finding.notes["pass"] = f"The compile stops in the pass {finding.within}."
        return
    _switch_off(finding, judge, trace)
    if not finding.blame and finding.failure.is_wrong_result:
        _name_suspects(finding, judge, trace)


def _name_suspects(finding: Finding, judge: Judge, trace: Trace) -> None:
    usual, own = (passes_on(judge, each, finding.setup.settings) for each in (None, trace))
    names = [name for name, changed in own.items() if changed and not usual.get(name)]
    if 0 < len(names) <= _MOST_SUSPECTS:
        finding.notes["pass"] = f"Passes that change this model, and not a lone Add: {', '.join(names)}."


def _switch_off(finding: Finding, judge: Judge, trace: Trace) -> None:
    settings = finding.setup.settings
    names = judge.session.tool("passes", judge.encode(trace), trace.case.inputs, settings) or []

    def status(passes: Sequence[str]) -> str:
        verdict = verdict_without(passes, judge, trace, finding.failure.config)
        same = verdict.failure and verdict.failure.signature == finding.failure.signature
        return "cured" if verdict.status == "passed" else "same" if same else "broken"

    culprits = curing(names, status, budget=12 if judge.backend.slow else 200)
    # A read of stray memory comes and goes, and then any pass can seem to be the cause.
    repeats = range(1 if judge.backend.slow else 3)
    if culprits and all(status(()) == "same" and status(culprits) == "cured" for _ in repeats):
        finding.blame, finding.workaround = " and ".join(culprits), _without(settings, culprits)


def curing(names: Sequence[str], status: Callable[[Sequence[str]], str], budget: int) -> Sequence[str]:
    """The first pass whose absence cures the failure. A group that holds a required pass is split too."""
    groups = [names] if names else []
    smallest: Sequence[str] = ()
    while groups and budget:
        group, budget = groups.pop(), budget - 1
        result = status(group)
        if result == "cured" and (not smallest or len(group) < len(smallest)):
            smallest = group
        if result == "cured" and len(group) == 1:
            break
        if result != "same" and len(group) > 1:
            groups += [group[len(group) // 2 :], group[: len(group) // 2]]
    return smallest if len(smallest) <= 2 else ()
