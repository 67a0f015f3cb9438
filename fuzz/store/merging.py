"""Several runs as one: shards, backends or nights."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from corpus.files import Files, reading
from corpus.finding import Finding
from corpus.report import Entry, Report, Tally
from fuzz.grouping.bugs import Bug, broadest_first
from fuzz.store.ledger import Ledger
from fuzz.store.runs import read_run
from fuzz.store.saved import load_finding


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.report, findings = read_run(folder)
        gaps = [load_finding(folder / entry.path) for entry in self.report.gaps]
        self.filed = list(zip(self.report.findings + self.report.gaps, findings + gaps))
        identity = dict(self.report.progress.run)
        self.shard = identity.pop("--shard", "1/1")
        self.labels = identity.pop("--backend", [])
        #: The same for runs that split the same cases between them, whatever their backends.
        self.campaign = json.dumps({**identity, "--via": None} if self.labels else str(folder))


def merge(runs: Sequence[Run], ledger: Ledger, warn: Callable[[str], None]) -> list[tuple[Entry, Finding]]:
    """Fill the ledger, and return each finding that it keeps with its entry."""
    report = ledger.report
    _check(runs, warn)
    seeds = {run.report.seed for run in runs}
    report.seed = seeds.pop() if len(seeds) == 1 else None
    allowed = {op for run in runs for op in run.report.progress.run.get("--ops", ())}
    report.progress.run = {"--ops": sorted(allowed)}
    _label_builds([run.report for run in runs])
    counted = Counter[tuple[str, str]]()
    for run in runs:
        own, key = run.report, (run.campaign, run.shard)
        report.add_generated(max(own.cases - counted[key], 0), own.decided, own.operators)
        counted[key] = max(counted[key], own.cases)
        report.internal_errors += own.internal_errors
        report.lost += own.lost
        report.fixed += [each for each in own.fixed if each not in report.fixed]
        for label, tally in own.backends.items():
            report.backends.setdefault(label, Tally(tally.version)).add(tally)
        if (log := run.folder / "internal-errors.log").is_file():
            ledger.log(log.read_text("utf-8", "replace"))
    # The best finding of each bug comes first, and is the one that is kept. A known one stays listed even if
    # a new finding covers it, so that the new one is not taken for known.
    filed = [(run.folder, *each) for run in runs for each in run.filed]
    filed.sort(key=lambda e: (not e[1].known, e[1].flaky, broadest_first(Bug.of(e[2])), e[1].nodes))
    kept = [(entry, each[2]) for each in filed if (entry := _enter(*each, ledger))]
    report.findings.sort(key=lambda entry: entry.seconds)
    ledger.seconds = max(run.report.seconds for run in runs)
    return [(entry, finding) for entry, finding in kept if entry in report.findings]


def _enter(folder: Path, entry: Entry, finding: Finding, ledger: Ledger) -> Entry | None:
    """The ledger's entry, if this is the first finding of its bug."""
    first = ledger.add(finding, "", _files(folder / entry.path))
    kept = ledger.entry(finding.id)
    assert kept
    if first:
        kept.title, kept.seconds = entry.title, entry.seconds
        kept.minimized, kept.flaky, kept.doubtful = entry.minimized, entry.flaky, entry.doubtful
    kept.add(entry)
    return first


def _files(folder: Path) -> Files:
    with reading(folder):
        return {
            each.name: each.read_bytes()
            for each in folder.iterdir()
            if each.is_file() and not each.is_symlink()
        }


def _label_builds(reports: Sequence[Report]) -> None:
    """Where one label stands for several versions, each gets its own."""
    builds = Counter(
        label for label, _ in {(k, v.version) for each in reports for k, v in each.backends.items()}
    )
    for report in reports:
        names = {k: f"{k}=={v.version}" if builds[k] > 1 else k for k, v in report.backends.items()}
        report.backends = {names[label]: tally for label, tally in report.backends.items()}
        report.fixed = [replace(each, label=names.get(each.label, each.label)) for each in report.fixed]
        for entry in report.findings + report.gaps:
            entry.seen_on = [names[label] for label in entry.seen_on if label in names]


def _check(runs: Sequence[Run], warn: Callable[[str], None]) -> None:
    shards: dict[tuple[str, str, str], set[str]] = {}
    for run in runs:
        if run.report.interrupted or not run.report.progress.finished:
            warn(f"the run in {run.folder} did not finish")
        part, _, parts = run.shard.partition("/")
        for label in run.labels:
            seen = shards.setdefault((label, parts, run.campaign), set())
            if part in seen:
                warn(f"{run.folder} has the same cases on {label} as another run, so they count twice")
            seen.add(part)
    for (label, parts, _), seen in shards.items():
        if len(seen) < int(parts):
            warn(f"only {len(seen)} of {parts} shards of {label} are here, with the same seed and options")
