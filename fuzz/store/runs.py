"""Read run folders, also those of runs that were killed. A folder that has lost something is an error."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from corpus.errors import UserError
from corpus.files import reading
from corpus.finding import Finding
from corpus.report import Entry, Report
from fuzz.findings.titles import title
from fuzz.store.saved import load_finding
from reports.folder import essential_files
from reports.repro import LARGE


def has_run(folder: Path) -> bool:
    """Whether a command has written its results here, even if report.json has since been lost."""
    return (folder / "report.json").exists() or any(folder.glob("findings/*/finding.json"))


def report_in(folder: Path) -> Report | None:
    """The report that is in the folder, if it can be read."""
    with suppress(UserError):
        return Report.read(folder / "report.json")
    return None


def run_folders(paths: Sequence[Path]) -> list[Path]:
    """Each path is a run folder, its report.json, or a folder of runs, as when CI artifacts are unpacked."""

    def below(folder: Path) -> Iterator[Path]:
        if has_run(folder):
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
    findings = [load_listed(out, entry) for entry in report.findings]
    for entry, finding in zip(report.findings, findings):  # an older report has no severities
        entry.severity, entry.severity_reason = finding.severity, finding.severity_reason
    if report.progress.finished:
        return report, findings
    listed = {id for entry in report.findings for id in (entry.id, *entry.repeats)}
    for folder in sorted(out.glob("findings/*/")):
        if folder.name not in listed.union(report.progress.inherited):
            findings.append(finding := load_finding(folder))
            entry = Entry.of(finding, title(finding))
            entry.seconds, entry.known = report.seconds, entry.id in report.progress.baseline
            report.findings.append(entry.checked())
    return report, findings


def load_listed(out: Path, entry: Entry) -> Finding:
    """The finding or gap of an entry, if its folder is whole.

    People may edit the repro and the issue text. So these count as damaged only if they are the bare
    beginning of what they were written as, since a script that is cut short may exit with 0.
    """
    folder = out / entry.checked().path
    finding = load_finding(folder)
    files = essential_files(finding, entry.title)
    # Releases differ in which arrays they print, so only the stored script can say if it needs that file.
    files.pop(LARGE, None)
    with reading(folder / "repro.py"):
        if LARGE.encode() in (folder / "repro.py").read_bytes():
            files[LARGE] = b""  # it must exist, whatever arrays it holds
    for name, whole in files.items():
        if name in ("repro.py", "issue.md") or not (folder / name).exists():
            with reading(folder / name):
                data = (folder / name).read_bytes().rstrip()
            if len(data) < len(whole.rstrip()) and whole.startswith(data):
                raise UserError(f"{folder / name} is cut short")
    return finding


def changed_versions(before: Mapping[str, str], after: Mapping[str, str]) -> list[tuple[str, str, str]]:
    """Each library whose version differs, with both versions. An older report records none."""
    return [(name, old, after[name]) for name, old in before.items() if after.get(name, old) != old]
