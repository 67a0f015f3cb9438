"""An output folder, and the report of the run that is writing to it."""

import shutil
import time
from collections.abc import Collection
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from corpus.errors import UserError
from corpus.files import Files, write_file, write_folder, writing
from corpus.finding import Finding
from corpus.report import Entry, Report
from fuzz.findings.finishing import finish
from fuzz.findings.severity import rate
from fuzz.findings.titles import title
from fuzz.grouping.bugs import Bug
from fuzz.grouping.causes import DAMAGED_PROCESS, FLAKY_CRASH, OF_ANY_FORM
from fuzz.store.runs import read_run
from reports.conclusion import conclude
from reports.folder import folder_files, summary_files

_PAGES = ("index.html", "summary.md", "junit.xml")


def _may_stand_for(entry: Entry, other: Entry) -> bool:
    """A flaky or doubtful finding fails no run, so it must not stand for one that might."""
    return entry.status in ("new", "known") or entry.status == other.status


def _bug(finding: Finding) -> Bug:
    """What the minimizer left of a crash that comes and goes is no evidence of what the crash needs."""
    bug = Bug.of(finding)
    if not finding.flaky or bug.signature != "crash":
        return bug
    return replace(
        bug, rough=True, cause=bug.cause if bug.cause in (*OF_ANY_FORM, DAMAGED_PROCESS) else FLAKY_CRASH
    )


class Ledger:
    """Holds the folder's lock while it is entered. It never overwrites or deletes a finding.

    `published` names the environment variables that findings may show although they look secret.
    """

    def __init__(self, out: Path, report: Report | None = None, published: Collection[str] = ()) -> None:
        self.out, self.report, self._published = out, report or Report(), published
        self._bugs: dict[str, Bug] = {}  # of the report's findings, by ID
        self._entries: dict[str, Entry] = {}  # by ID, and by the ID of each repeat
        self._lock = FileLock(out / ".lock", timeout=0)
        self._began = time.monotonic()
        self._continues = False
        self.saved = False

    def __enter__(self) -> Self:
        with writing(self.out):
            self.out.mkdir(parents=True, exist_ok=True)
            try:
                self._lock.acquire()
            except Timeout as error:
                raise UserError(f"another run is writing to {self.out}; choose another --out") from error
            for leftover in self.out.glob(".partial-*"):
                shutil.rmtree(leftover, ignore_errors=True)
            self.report.progress.inherited = sorted(each.name for each in self.out.glob("findings/*"))
        return self

    def __exit__(self, *error: object) -> None:
        self._lock.release()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    @seconds.setter
    def seconds(self, value: float) -> None:
        self._began = time.monotonic() - value

    def resume(self) -> list[Finding]:
        """Take up the run in the folder, and return its findings."""
        self.report, findings = read_run(self.out)
        self.seconds, self._continues = self.report.seconds, True
        self.report.interrupted, self.report.error, self.report.incomplete = False, "", []
        self.report.progress.shards = []
        self._entries = {entry.id: entry for entry in self.report.findings + self.report.gaps}
        self._bugs = {each.id: _bug(each) for each in findings}
        return findings

    def entry(self, id: str) -> Entry | None:
        return self._entries.get(id)

    def add(self, finding: Finding, label: str, files: Files | None = None) -> Entry | None:
        """Write the finding's folder at once, or `files` as that. None if the report already has this bug."""
        rate(finding)
        bug, entry = _bug(finding), Entry.of(finding, "")
        listed = self._entries.get(finding.id) or (None if finding.gap else self._covering(entry, bug))
        if listed:
            is_first = finding.id not in self._entries
            self._entries[finding.id] = listed
            # Another form of one cause might be another bug after all, so its folder is kept.
            if is_first and bug.site != self._bugs[listed.id].site:
                self._write(finding, entry, files)
                listed.repeats.append(finding.id)
            return None
        self._write(finding, entry, files)
        entry.seconds, entry.seen_on = round(self.seconds, 1), [label] if label else []
        self._entries[finding.id] = entry
        (self.report.gaps if finding.gap else self.report.findings).append(entry)
        if not finding.gap:
            self._relate(entry, bug)
        return entry

    def _covering(self, entry: Entry, bug: Bug) -> Entry | None:
        """Of two forms that cover each other, the more severe one is listed."""
        for id, other in self._bugs.items():
            listed = self._entries[id]
            is_worse = entry.rank[0] < listed.rank[0] and not listed.known and bug.shares_cause(other)
            if _may_stand_for(listed, entry) and other.covers(bug) and not is_worse:
                return listed
        return None

    def _write(self, finding: Finding, entry: Entry, files: Files | None) -> None:
        if files is None:
            finish(finding, self._published)
        entry.title = title(finding)
        if not (self.out / entry.checked().path).exists():
            with writing(self.out):
                write_folder(self.out / entry.path, files or folder_files(finding, entry.title), self.out)

    def _relate(self, entry: Entry, bug: Bug) -> None:
        """Link the entry to related ones, and let it take the place of new findings that it covers."""
        for id, other in list(self._bugs.items()):
            listed = self._entries[id]
            if _may_stand_for(entry, listed) and bug.covers(other) and not listed.known:
                self._absorb(entry, listed)
            elif bug.is_related(other):
                entry.related.append(id)
                listed.related.append(entry.id)
        self._bugs[entry.id] = bug

    def _absorb(self, entry: Entry, repeat: Entry) -> None:
        """The repeat leaves the report. Its folder stays, since the terminal has named it."""
        self.report.findings.remove(repeat)
        del self._bugs[repeat.id]
        entry.add(repeat)
        entry.repeats += [repeat.id, *repeat.repeats]
        self._entries = {id: entry if each is repeat else each for id, each in self._entries.items()}
        for each in self.report.findings:
            each.related = [id for id in each.related if id != repeat.id]

    def count(self, id: str, label: str, times: int = 1) -> None:
        if entry := self._entries.get(id):
            entry.count += times
            if label not in entry.seen_on:
                entry.seen_on.append(label)
            if label in self.report.backends and not (entry.doubtful or entry.path.startswith("gaps/")):
                for op in entry.ops:
                    self.report.backends[label].count_operator(op, "failed", times)

    def save(self, final: bool = False) -> None:
        """An earlier run's report moves to `earlier/`. The pages for people are written only at the end."""
        path, self.report.seconds = self.out / "report.json", round(self.seconds, 1)
        with writing(self.out):
            if not self._continues and path.exists():
                self._set_aside()
            self._continues, self.saved, self.report.progress.finished = True, True, final
            if final:
                for entry in self.report.findings:
                    entry.count = max(entry.count, 1)
            write_file(path, self.report.to_json(conclude(self.report)))
            for name, data in summary_files(self.report, self.out).items() if final else ():
                write_file(self.out / name, data)

    def _set_aside(self) -> None:
        """The report is copied, so that the folder is never without one."""
        earlier = self.out / "earlier"
        earlier.mkdir(exist_ok=True)
        number = next(each for each in count(1) if not (earlier / f"report-{each}.json").exists())
        write_file(earlier / f"report-{number}.json", (self.out / "report.json").read_bytes())
        for page in (self.out / name for name in _PAGES):
            if page.exists():
                page.rename(earlier / f"{page.stem}-{number}{page.suffix}")

    def log(self, text: str) -> None:
        with writing(self.out), (self.out / "internal-errors.log").open("a", encoding="utf-8") as file:
            print(text, file=file)
