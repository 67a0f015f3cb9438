"""Name the pass that a failure needs."""

from collections.abc import Callable, Sequence
from typing import Any

from backends.protocol import Settings
from corpus.finding import Finding
from fuzz.judging.judge import Judge, Verdict
from oracles.evaluate import Trace


def _without(settings: Settings, passes: Sequence[str]) -> dict[str, Any]:
    return {**settings, "disabled": [*settings.get("disabled", ()), *passes]}


def verdict_without(passes: Sequence[str], judge: Judge, trace: Trace, config: str) -> Verdict:
    settings = _without(judge.target.configs[config], passes)
    return judge.one(judge.encode(trace), trace.case, config, settings)


def blame(finding: Finding, judge: Judge, trace: Trace) -> None:
    """A compiler that fails in its least optimizing configuration has no optional pass to blame."""
    settings = finding.setup.settings
    if finding.configs.get(judge.first_config) == "passed":
        finding.workaround = dict(judge.target.configs[judge.first_config])
    elif len(judge.target.usual_configs) > 1 and judge.runs_onnx:
        return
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
