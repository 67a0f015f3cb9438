"""Tell a failure that is already known from a new one, at the least cost."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from backends.process import Stopped
from corpus.failure import Failure
from corpus.finding import Finding
from corpus.graph import Node
from corpus.pattern import Pattern
from fuzz.bugs import Bug, bug_id
from fuzz.cut import cut
from fuzz.identity import Matcher, conditions_of, labelled, pattern_of
from fuzz.investigation import finding_for, investigate, last_verdict, minimizer_for, pattern_for
from fuzz.judge import Judge, Verdict
from fuzz.minimize.minimizer import Minimizer
from oracles.evaluate import Trace

_MOST_ALIASES = 2000
_PATIENCE = 3  # time limits, before a compiler is said to hang
_SLOW = "merely slow"  # the ID of no finding


def _hang(judge: Judge, source: Trace, failure: Failure) -> Failure | None:
    with suppress(Stopped):
        again = judge(source, {failure.config}, _PATIENCE * judge.session.timeout).failure
        return again if again and again.kind == "timeout" else None
    return None


def _confirmed(judge: Judge, minimizer: Minimizer, first: Verdict) -> Verdict | None:
    """A hang is minimized under a short limit. If what is left then ends within a long one, it was none."""
    failure = minimizer.failure
    if failure.kind != "timeout":
        return last_verdict(judge, minimizer, first)
    again = _hang(judge, minimizer.best, failure)
    return replace(first, failure=again) if again else None


class Triage:
    """The bugs known on one backend. `stop` says that minimizing must end."""

    def __init__(self, judge: Judge, others: Sequence[Judge], stop: Callable[[], bool]) -> None:
        self._judge, self._others, self._stop = judge, others, stop
        self._bugs: dict[tuple[str, Pattern], Bug] = {}
        self._hits = Counter[str]()
        self._symptoms: set[tuple[str, str]] = set()

    def learn(self, bug: Bug) -> None:
        if bug.pattern.backend == self._judge.backend.name:
            self._bugs.setdefault((bug.id, bug.pattern), bug)
            self._symptoms.add((bug.id, bug.signature))

    def costly(self, source: Trace, every: bool) -> set[Node]:
        """The nodes that would run into a known hang or crash, or into `every` known bug."""
        bugs = [
            bug
            for bug in self._bugs.values()
            if bug.signature in ("crash", "timeout") or (every and bug.signature)
        ]
        matcher = Matcher(source)
        matches = {bug: nodes for bug in bugs if (nodes := matcher.nodes(bug.pattern))}
        # A pattern may cover more than its bug does, so a thinning sample still gets through.
        avoided = [bug for bug in matches if not self._sampled(f"avoided {bug.id}", every=64)]
        return set().union(*(matches[bug] for bug in avoided))

    def _sampled(self, key: str, every: int) -> bool:
        self._hits[key] += 1
        hits = self._hits[key]
        return hits % (every * 8) == 0 if self._judge.slow else hits in (2, 4, 16) or hits % every == 0

    def explain(self, source: Trace, verdict: Verdict) -> Iterator[str | Finding]:
        """Yields the ID of each known bug that the case shows, and a finding for a new one."""
        failure = verdict.failure
        assert failure
        matcher = Matcher(source)
        matches = {
            bug: nodes for bug in self._bugs.values() if (nodes := matcher.nodes(bug.pattern, failure.config))
        }
        if failure.output:  # only what feeds the wrong output can be at fault
            feeding = source.graph.ancestors([failure.output])
            matches = {bug: nodes for bug, nodes in matches.items() if not nodes.isdisjoint(feeding)}
        fitting = [bug for bug in matches if (bug.id, failure.signature) in self._symptoms]
        if not fitting:
            yield self._minimized(source, verdict)
            return
        bug = max(fitting, key=lambda each: len(each.pattern.labels) + len(each.pattern.conditions))
        rest = cut(source, set().union(*(matches[each] for each in fitting))).traced()
        only = {failure.config} if self._judge.slow and failure.config else None
        again = self._judge(rest, only) if rest else None
        if rest and again and again.status == "failed":
            yield from self.explain(rest, again)
        elif self._sampled(bug.id, every=48):
            yield self._minimized(source, verdict, bug)
        else:
            yield bug.id

    def _minimized(self, source: Trace, verdict: Verdict, likely: Bug | None = None) -> str | Finding:
        judge = self._judge
        assert verdict.failure
        if verdict.failure.kind == "timeout":  # asking this first is much cheaper than minimizing
            if not _hang(judge, source, verdict.failure):
                return _SLOW
        elif not judge.slow or verdict.failure.kind == "crash":
            again = judge(source)
            if again.status != "failed":
                return self._flaky(source, verdict)
            if verdict.failure.kind == "crash":  # an earlier case may have damaged that process
                verdict = again
        assert verdict.failure
        # Each candidate that still hangs costs a whole time limit, so that is cut.
        limit = min(judge.session.timeout, 1 + 3 * judge.pace) if verdict.failure.kind == "timeout" else None
        minimizer = minimizer_for(judge, source, verdict, self._stop, limit=limit)

        def identify(final: Verdict) -> Bug | None:
            pattern = pattern_for(judge, minimizer.best, minimizer.needed, final)
            return next((bug for bug in self._bugs.values() if bug.same_as(pattern, minimizer.failure)), None)

        finished = minimizer.run(known=lambda: identify(verdict) is not None)
        final = (
            _confirmed(judge, minimizer, verdict) if finished else replace(verdict, failure=minimizer.failure)
        )
        if final is None:
            return _SLOW
        assert final.failure
        bug = identify(final) or (None if finished else likely or self._resembling(minimizer))
        if bug is None and not finished and final.failure.kind == "timeout":
            return _SLOW
        finding = None
        if bug is None:
            pattern = pattern_for(judge, minimizer.best, minimizer.needed, final)
            bug = Bug(bug_id(pattern, final.failure), pattern, final.failure.signature)
            finding = finding_for(judge, minimizer.best, final, pattern)
            finding.minimized = finished
            self.learn(bug)
            investigate(finding, judge, self._others)
        self._symptoms.add((bug.id, verdict.failure.signature))
        self._learn_alias(bug, minimizer)
        return finding or bug.id

    def _flaky(self, source: Trace, verdict: Verdict) -> str | Finding:
        """What does not repeat cannot be minimized, so all such failures of a kind share one finding.

        Most often an earlier case has damaged the compiler's memory.
        """
        assert verdict.failure
        id = f"{self._judge.backend.name}-flaky-{verdict.failure.kind}"
        self._hits[id] += 1
        if self._hits[id] > 1:
            return id
        pattern = pattern_for(self._judge, source, conditions_of(source), verdict)
        return replace(finding_for(self._judge, source, verdict, pattern), id=id, flaky=True)

    def _resembling(self, minimizer: Minimizer) -> Bug | None:
        """For a case that time ran out on: it is not filed as new while a known bug may account for it."""
        matcher = Matcher(minimizer.best)
        return next((bug for bug in self._bugs.values() if matcher.nodes(bug.pattern)), None)

    def _learn_alias(self, bug: Bug, minimizer: Minimizer) -> None:
        """Minimizing changes operators and types, so also learn the form in which the bug first showed."""
        first = minimizer.located
        if first is None or len(self._bugs) >= _MOST_ALIASES or len(labelled(first.graph)) > 8:
            return
        needed = {(key.rpartition(".")[2], value) for key, value in minimizer.needed}
        typed = any(key == "dtype" for key, _ in needed)
        kept = {
            (key, value)
            for key, value in conditions_of(first)
            if (key.rpartition(".")[2], value) in needed or (typed and key == "dtype")
        }
        if len(kept) >= len(needed):
            config = {each for each in bug.pattern.conditions if each[0] == "config"}
            self.learn(replace(bug, pattern=pattern_of(bug.pattern.backend, first, kept | config)))
