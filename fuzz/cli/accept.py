"""`fuzz accept`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from corpus.errors import UserError
from corpus.finding import Finding
from corpus.report import Report
from fuzz.cli import flags
from fuzz.findings.titles import title
from fuzz.grouping.bugs import Bug, broadest_first
from fuzz.known.accepting import KnownFile
from fuzz.store.saved import case_folders, is_finding, load_finding
from reports.terminal import Terminal
from reports.wording import counted


def accept(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Findings or run folders.")],
    known: Annotated[Path, Option(metavar="FILE", help="The known bugs. It is made if it does not exist.")],
    reason: Annotated[str | None, Option(help="Why these are accepted. [default: each one's title]")] = None,
    link: Annotated[str, Option(metavar="URL", help="The report upstream.")] = "",
    versions: Annotated[
        str, Option(metavar="RANGE", help="The versions covered, such as '<1.33'. [default: all]")
    ] = "",
    config: flags.ConfigFile = None,
) -> None:
    """Add findings to the known bugs, and mark those that a run found fixed."""
    file, folders = KnownFile(known), case_folders(paths)
    reports = [Report.read(path / "report.json") for path in paths if (path / "report.json").is_file()]
    fixed = [each for report in reports for each in report.fixed]
    lines = [f"fixed in {each.version}: {each.id}" for each in fixed if file.mark_fixed(each)]
    # A run folder also keeps earlier runs' findings, so only its report tells that a fixed bug is back.
    back = {
        entry.id: [report.backends[label].version for label in entry.seen_on]
        for report in reports
        for entry in report.findings
        if entry.regression
    }
    named = {path if path.is_dir() else path.parent for path in paths}
    marked = len(lines)
    findings = {folder: _finding(folder) for folder in folders}
    # Its entry would hide a real bug with the same pattern.
    skipped = [findings.pop(folder).id for folder in folders if findings[folder].ordinary]
    for folder, finding in sorted(findings.items(), key=lambda each: broadest_first(Bug.of(each[1]))):
        matches = [each for each in file.known if each.describes(finding)]
        if finding.id in back or folder in named:
            seen = back.get(finding.id) or [finding.setup.version]
            matches = [each for each in matches if all(map(each.covers, seen))]
        if not matches:
            lines.append(f"accepted: {file.add(finding, reason or title(finding), link, versions)}")
    file.save()
    added = len(lines) - marked
    lines += [f"left out, since a result that the spec leaves open never fails a run: {id}" for id in skipped]
    lines.append(f"Added {counted(added, 'finding')} to {known}; {len(findings) - added} known already.")
    Terminal().say("\n".join(lines))


def _finding(folder: Path) -> Finding:
    if folder.exists() and not is_finding(folder):
        raise UserError(f"{folder} has no finding.json; if it is a case, fuzz reduce makes a finding of it")
    finding = load_finding(folder)
    if finding.gap:
        raise UserError(f"{folder} is a gap, and gaps never fail a run")
    return finding
