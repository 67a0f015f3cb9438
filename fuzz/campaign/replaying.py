"""A worker's replay of one known bug or saved case."""

from collections.abc import Iterator
from dataclasses import replace

from corpus.finding import Finding
from fuzz.bugs import Bug
from fuzz.campaign.hunter import Hunter
from fuzz.campaign.messages import Done, Found, Replay, Replayed
from fuzz.investigation import finding_for, investigate
from fuzz.judge import Judge
from fuzz.saved import passes
from oracles.evaluate import trace


def replayed(
    replay: Replay, hunter: Hunter, baseline: Judge | None, done: Done
) -> Iterator[Found | Replayed]:
    """A known bug or an earlier finding keeps its identity. Any other case is triaged as usual."""
    judge, label, earlier = hunter.judge, hunter.label, replay.finding
    bug = replay.known.bug if replay.known else None
    if not bug and earlier and earlier.pattern.backend == judge.backend.name:
        bug = Bug.of(earlier)
    source = trace(replay.graph, replay.inputs)
    # A failure that will not be news gets little time: a hang is not waited out, and nothing is investigated.
    expected = replay.known and replay.known.covers(judge.session.version)
    hangs = expected and bug and bug.signature == "timeout"
    verdict = judge(source, limit=min(judge.session.timeout, max(2, 20 * judge.pace)) if hangs else None)

    def found(finding: Finding) -> Found:
        minimal = trace(finding.case.graph, finding.case.inputs)
        return Found(label, finding, bool(baseline and baseline(minimal).status != "passed"))

    if verdict.status != "failed":
        if bug and (passes(earlier, verdict) if earlier else verdict.status == "passed"):
            yield Replayed(label, bug.id, judge.backend.name, earlier.setup.version if earlier else "")
    elif bug:
        finding = replace(finding_for(judge, source, verdict, bug.pattern), id=bug.id)
        if earlier:
            finding.minimized, finding.doubtful = earlier.minimized, earlier.doubtful
        if not expected:
            investigate(finding, judge)
        yield found(finding)
    else:
        for result in hunter.triage.explain(source, verdict):
            if isinstance(result, Finding):
                yield found(result)
            done.hits[label, result if isinstance(result, str) else result.id] += 1
