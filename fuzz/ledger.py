"""An output folder, and the report of the run that is writing to it."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from corpus.errors import UserError
from corpus.files import read_finding, write_file, write_folder
from corpus.finding import Finding
from corpus.report import Entry, Report
from fuzz.identity import Bug
from reports.folder import folder_files, summary_files
from reports.wording import title


class Ledger:
    """Holds the folder's lock while it is entered. It never overwrites or deletes a finding."""

    def __init__(self, out: Path, report: Report | None = None) -> None:
        self.out, self.report = out, report or Report()
        self.bugs: list[Bug] = []
        self._entries: dict[str, Entry] = {}  # by ID, and by the ID of each duplicate that was merged
        self._lock = FileLock(out / ".lock", timeout=0)
        self._began = time.monotonic()
        self._continues = False

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except Timeout as error:
            raise UserError(f"another run is writing to {self.out}; choose another --out") from error
        except OSError as error:
            raise UserError(f"cannot write to {self.out}: {error.strerror}") from error

    def __enter__(self) -> Self:
        with self._writing():
            self.out.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
            for leftover in self.out.glob(".partial-*"):
                shutil.rmtree(leftover, ignore_errors=True)
        return self

    def __exit__(self, *error: object) -> None:
        self._lock.release()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def resume(self) -> None:
        """Take up the report in the folder, with any finding that was written after its last save."""
        self.report = report = Report.read(self.out / "report.json")
        self._began, self._continues, report.interrupted = time.monotonic() - report.seconds, True, False
        self._entries = {entry.id: entry for entry in report.findings + report.gaps}
        earlier = {
            entry.id for path in self.out.glob("earlier/*.json") for entry in Report.read(path).findings
        }
        for folder in sorted(self.out.glob("findings/*")):
            if folder.name in self._entries or folder.name not in earlier:
                finding = read_finding(folder)
                self.bugs.append(Bug(finding.id, finding.pattern, finding.failure.signature))
                if finding.id not in self._entries:
                    self._enter(finding).count = 1

    def entry(self, id: str) -> Entry | None:
        return self._entries.get(id)

    def add(self, finding: Finding, label: str) -> Entry | None:
        """Write the finding's folder at once. None if the report already has this bug."""
        same = (
            None
            if finding.gap
            else next((b for b in self.bugs if b.same_as(finding.pattern, finding.failure)), None)
        )
        if same and same.id in self._entries:
            self._entries[finding.id] = self._entries[same.id]
        if finding.id in self._entries:
            return None
        entry = self._enter(finding)
        entry.seen_on.append(label)
        if not finding.gap:
            self.bugs.append(Bug(finding.id, finding.pattern, finding.failure.signature))
        if not (self.out / entry.path).exists():
            try:
                with self._writing():
                    write_folder(self.out / entry.path, folder_files(finding), scratch=self.out)
            except UserError:
                (self.report.gaps if finding.gap else self.report.findings).remove(entry)
                raise
        return entry

    def _enter(self, finding: Finding) -> Entry:
        entry = self._entries[finding.id] = Entry.of(finding, title(finding))
        entry.seconds = round(self.seconds, 1)
        (self.report.gaps if finding.gap else self.report.findings).append(entry)
        return entry

    def count(self, id: str, label: str, times: int = 1) -> None:
        if entry := self._entries.get(id):
            entry.count += times
            if label not in entry.seen_on:
                entry.seen_on.append(label)
            if label in self.report.backends and not entry.path.startswith("gaps/"):
                for op in entry.ops:
                    self.report.backends[label].count_operator(op, "failed", times)

    def save(self, final: bool = False) -> None:
        """An earlier run's report moves to `earlier/`. The pages for people are written only at the end."""
        path, self.report.seconds = self.out / "report.json", round(self.seconds, 1)
        with self._writing():
            if not self._continues and path.exists():
                (self.out / "earlier").mkdir(exist_ok=True)
                names = (self.out / "earlier" / f"report-{number}.json" for number in count(1))
                path.rename(next(name for name in names if not name.exists()))
            self._continues = True
            if final:
                for entry in self.report.findings:
                    entry.count = max(entry.count, 1)
            write_file(path, self.report.to_json())
            for name, data in summary_files(self.report, self.out).items() if final else ():
                write_file(self.out / name, data)

    def log(self, text: str) -> None:
        with self._writing(), (self.out / "internal-errors.log").open("a", encoding="utf-8") as file:
            print(text, file=file)
