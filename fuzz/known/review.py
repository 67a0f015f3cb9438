"""What the known bugs and the saved cases mean for one run: what is known, fixed, or back again."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from backends import registry
from backends.command import NAME as COMMAND
from backends.host.targets import Target
from corpus.finding import Finding
from corpus.program import Program
from corpus.report import Entry, Fixed, Report
from fuzz.graphs.cut import Draft, draft_of
from fuzz.known.entries import Known, is_older
from fuzz.store.saved import Saved, Stated, case_folders, load, smallest_of


@dataclass(frozen=True)
class Replay:
    """A saved case, with its finding if it has one, and the entry of the known bugs that it stands for."""

    draft: Draft | Program
    finding: Finding | None
    known: Known | None = None

    @property
    def stated(self) -> Stated | None:
        if self.known:
            rough = bool(self.finding and not self.finding.minimized)
            return Stated(self.known.id, replace(self.known.bug, rough=rough))
        return Stated.of(self.finding) if self.finding else None


def _draft(saved: Saved) -> Draft | Program | None:
    return draft_of(saved.trace) if saved.trace else saved.program


class Review:
    """`fixed_before` is what the last run into the same folder listed as fixed."""

    def __init__(self, known: Sequence[Known] = (), corpus: Sequence[Path] = ()) -> None:
        self.fixed_before: Sequence[Fixed] = ()
        self._known = known
        self._corpus = [smallest_of(load(folder)) for folder in case_folders(corpus)]
        self._matches: dict[str, list[Known]] = {}  # by the ID of a finding

    def replays(self, target: Target, warn: Callable[[str], None]) -> Iterator[Replay]:
        for known in self._known:
            if known.bug.pattern.backend != target.backend.name or not known.case:
                continue
            saved = load(known.case) if known.case.exists() else None
            if saved and (draft := _draft(saved)):
                fixed = next((each.version for each in self.fixed_before if each.id == known.id), known.fixed)
                yield Replay(draft, saved.finding, replace(known, fixed=fixed))
            else:
                warn(f"{known.case} is not replayed: {saved.reason if saved else 'it is missing'}")
        for saved in self._corpus:
            if saved.program and not target.backend.programs:
                continue
            if draft := _draft(saved):
                yield Replay(draft, saved.finding)
            else:
                warn(f"{saved.folder} is not replayed: {saved.reason}")

    def warnings(self) -> list[str]:
        """Entries that were accepted where a plug-in is installed are no error where it is not."""
        absent = {known.bug.pattern.backend for known in self._known} - {COMMAND, *registry.names()}
        return [f"the known bugs name {name!r}, which is no backend here" for name in sorted(absent)]

    def passed(self, label: str, id: str, backend: str, found_in: str, report: Report) -> None:
        """List a bug whose case passes as fixed, unless that is old news or this version predates the bug."""
        version = report.backends[label].version
        known = next((each for each in self._known if each.id == id), None)
        if is_older(version, found_in) or (known and known.fixed and not known.covers(version)):
            return
        if not any((each.id, each.label) == (id, label) for each in report.fixed):
            reason = known.reason or known.link if known else ""
            report.fixed.append(Fixed(id, backend, version, reason, label))

    def match(self, entry: Entry, finding: Finding) -> None:
        matches = self._matches.setdefault(entry.id, [])
        matches += [known for known in self._known if known.describes(finding) and known not in matches]

    def judge(self, entry: Entry, label: str, report: Report) -> None:
        """Settle whether the entry is known or a regression, now that it has shown on this build."""
        matches = self._matches.get(entry.id, [])
        ids = {entry.id, *(known.id for known in matches)}
        # Its saved case passed, but another fails in the same way.
        report.fixed = [each for each in report.fixed if each.id not in ids or each.label != label]
        version = report.backends[label].version
        covering = [known for known in matches if known.covers(version)]
        earlier = [each for each in self.fixed_before if each.id in ids and each.label == label]
        if any(not is_older(version, each.version) for each in earlier) or (matches and not covering):
            entry.known, entry.regression = False, True
        elif covering and not entry.regression:
            entry.known = True
        for known in (covering or matches)[:1]:
            entry.reason, entry.link = known.reason, known.link

    def review_all(self, filed: Iterable[tuple[Entry, Finding]], report: Report) -> None:
        """Judge findings that were read from disk, on each build that has shown them."""
        for entry, finding in filed:
            self.match(entry, finding)
            builds = [
                label for label, each in report.backends.items() if each.version == finding.setup.version
            ]
            for label in entry.seen_on or builds[:1]:
                self.judge(entry, label, report)
