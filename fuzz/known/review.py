"""What the known bugs and the saved cases mean for one run: what is known, fixed, or back again."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from backends import registry
from backends.targets import Target
from corpus.errors import unknown
from corpus.finding import Finding
from corpus.report import Entry, Fixed, Report
from fuzz.campaign.messages import Replay, Replayed
from fuzz.known.entries import Known, is_older
from fuzz.saved import case_folders, load


class Review:
    """`fixed_before` is what the last run into the same folder listed as fixed."""

    def __init__(self, known: Sequence[Known] = (), corpus: Sequence[Path] = ()) -> None:
        self.fixed_before: Sequence[Fixed] = ()
        self._known = known
        self._corpus = [load(folder) for folder in case_folders(corpus)]
        self._matches: dict[str, list[Known]] = {}  # by the ID of a finding

    def replays(self, target: Target, warn: Callable[[str], None]) -> Iterator[Replay]:
        for known in self._known:
            if known.bug.pattern.backend != target.backend.name or not known.case:
                continue
            saved = load(known.case) if known.case.exists() else None
            if saved and saved.source:
                before = [each.version for each in self._was_fixed(known.bug.id)]
                yield Replay.of(saved, replace(known, fixed=before[0]) if before else known)
            else:
                warn(f"{known.case} is not replayed: {saved.reason if saved else 'it is missing'}")
        for saved in self._corpus:
            if saved.source:
                yield Replay.of(saved)
            else:
                warn(f"{saved.folder} is not replayed: {saved.reason}")

    def warnings(self) -> list[str]:
        """Not errors, since one file may serve machines that lack a backend's plug-in."""
        strange = {known.bug.pattern.backend for known in self._known}.difference(registry.names())
        return [
            f"in the known bugs: {unknown('backend', name, registry.names())}" for name in sorted(strange)
        ]

    def _was_fixed(self, id: str) -> list[Fixed]:
        return [fixed for fixed in self.fixed_before if fixed.id == id]

    def passed(self, replayed: Replayed, report: Report) -> None:
        """List it as fixed, unless that is old news or this version is from before the bug."""
        version = report.backends[replayed.label].version
        known = next((each for each in self._known if each.bug.id == replayed.id), None)
        if is_older(version, replayed.found_in) or (known and known.fixed and not known.covers(version)):
            return
        if not any((each.id, each.label) == (replayed.id, replayed.label) for each in report.fixed):
            reason = known.reason or known.link if known else ""
            report.fixed.append(Fixed(replayed.id, replayed.backend, version, reason, replayed.label))

    def match(self, entry: Entry, finding: Finding) -> None:
        matches = self._matches.setdefault(entry.id, [])
        matches += [known for known in self._known if known.describes(finding) and known not in matches]

    def judge(self, entry: Entry, label: str, report: Report) -> None:
        """Settle whether the entry is known or a regression, now that it has shown on this build."""
        matches = self._matches.get(entry.id, [])
        ids = {entry.id, *(known.bug.id for known in matches)}
        # Its saved case passed, but another fails in the same way.
        report.fixed = [each for each in report.fixed if each.id not in ids or each.label != label]
        version = report.backends[label].version
        covering = [known for known in matches if known.covers(version)]
        back = [
            fixed
            for id in ids
            for fixed in self._was_fixed(id)
            if fixed.label == label and not is_older(version, fixed.version)
        ]
        if back or (matches and not covering):
            entry.known, entry.regression = False, True
        elif covering and not entry.regression:
            entry.known = True
        for known in (covering or matches)[:1]:
            entry.reason, entry.link = known.reason, known.link
