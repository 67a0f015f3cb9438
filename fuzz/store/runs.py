"""Read run folders, also those of runs that were killed."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from corpus.errors import UserError
from corpus.finding import Finding
from corpus.report import Entry, Report
from fuzz.findings.titles import title
from fuzz.store.saved import load_finding


def check_id(entry: Entry) -> Entry:
    """An ID becomes a folder's name, and may come from a file that somebody sent."""
    if not re.fullmatch(r"\w[\w.-]*", entry.id) or entry.path not in (
        f"findings/{entry.id}",
        f"gaps/{entry.id}",
    ):
        raise UserError(f"{entry.id!r} at {entry.path!r} cannot be a finding's ID and folder")
    return entry


def run_folders(paths: Sequence[Path]) -> list[Path]:
    """Each path is a run folder, its report.json, or a folder of runs, as when CI artifacts are unpacked."""

    def below(folder: Path) -> Iterator[Path]:
        if (folder / "report.json").is_file():
            yield folder
        elif folder.is_dir():
            for child in sorted(folder.iterdir()):
                if not child.is_symlink():
                    yield from below(child)

    found: dict[Path, Path] = {}
    for path in paths:
        folders = list(below(path.parent if path.name == "report.json" else path))
        if not folders:
            raise UserError(f"{path} holds no report.json" if path.exists() else f"{path} does not exist")
        found |= {folder.resolve(): folder for folder in folders}
    return list(found.values())


def read_run(out: Path) -> tuple[Report, list[Finding]]:
    """The report and its findings, with any that were written after its last save."""
    report = Report.read(out / "report.json")
    for name in ("findings", "gaps"):
        present = [entry for entry in getattr(report, name) if (out / check_id(entry).path).exists()]
        setattr(report, name, present)
    findings = [load_finding(out / entry.path) for entry in report.findings]
    if report.progress.finished:
        return report, findings
    listed = {id for entry in report.findings for id in (entry.id, *entry.repeats)}.union(
        report.progress.inherited
    )
    for folder in sorted(out.glob("findings/*/")):
        if folder.name not in listed:
            findings.append(finding := load_finding(folder))
            entry = Entry.of(finding, title(finding))
            entry.seconds, entry.known = report.seconds, entry.id in report.progress.baseline
            report.findings.append(check_id(entry))
    return report, findings
