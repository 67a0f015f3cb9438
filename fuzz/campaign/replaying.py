"""A worker's replay of one known bug or saved case."""

from fuzz.campaign.hunter import Hunter
from fuzz.campaign.messages import Replayed
from fuzz.findings.investigation import investigate
from fuzz.graphs.cut import Draft
from fuzz.known.review import Replay
from fuzz.store.saved import passes, refiled
from oracles.evaluate import make_trace


def replay_case(replay: Replay, hunter: Hunter) -> None:
    """A known bug or an earlier finding keeps its ID. Any other failure is triaged like a generated case."""
    assert isinstance(replay.draft, Draft)
    judge, trace, stated = hunter.judge, make_trace(*replay.draft), replay.stated
    earlier = replay.finding
    if stated and (stated.bug.pattern.backend != judge.backend.name or (earlier and earlier.ordinary)):
        stated = None
    # A failure that will not be news gets little time: a hang is not waited out, and nothing is investigated.
    expected = replay.known and replay.known.covers(judge.session.version)
    hangs = expected and stated and stated.bug.signature == "timeout"
    verdict = judge(trace, limit=min(judge.session.timeout, max(2, 20 * judge.pace)) if hangs else None)
    if verdict.status != "failed":
        if stated and (passes(earlier, verdict) if earlier else verdict.status == "passed"):
            found_in = earlier.setup.version if earlier else ""
            hunter.tell(Replayed(hunter.label, stated.id, judge.backend.name, found_in))
    elif finding := stated and refiled(stated, judge, trace, verdict):
        finding.doubtful = bool(earlier and earlier.doubtful)
        if not expected and hunter.triage.baseline_shares(finding):
            hunter.triage.in_baseline.add(finding.id)
        if not expected:
            investigate(finding, judge)
        elif earlier:
            finding.triggers, finding.rare_triggers = earlier.triggers, earlier.rare_triggers
            finding.within, finding.prerequisites = earlier.within, earlier.prerequisites
        hunter.report(finding, replayed=True)
    else:
        hunter.explain(trace, verdict)
