"""Several runs as one: shards, backends or nights."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

from corpus.files import SMALLEST, Files, reading
from corpus.finding import Finding
from corpus.report import Entry, Report, Shard, Tally
from fuzz.grouping.bugs import Bug, broadest_first
from fuzz.store.ledger import Ledger
from fuzz.store.runs import changed_versions, load_listed, read_run
from reports.conclusion import Status, conclude, flaws

Item = TypeVar("Item")


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.report, findings = read_run(folder)
        gaps = [load_listed(folder, entry) for entry in self.report.gaps]
        self.filed = list(zip(self.report.findings + self.report.gaps, findings + gaps))
        progress = self.report.progress
        identity: dict[str, Any] = {**progress.run, "--via": None}
        self.shard: str = identity.pop("--shard", "1/1")
        labels = identity.pop("--backend", [])
        #: The same for runs that split the same cases between them, whatever their backends.
        self.campaign = json.dumps(identity if labels else str(folder))
        # Shards that each drew a seed of their own still belong together.
        options = identity | ({} if progress.flags.get("seed") is not None else {"--seed": None})
        campaign = sha256(json.dumps(options).encode()).hexdigest()[:12]
        with reading(folder / "report.json"):
            part, parts = map(int, self.shard.split("/"))
        self.shards = [Shard(label, campaign, part, parts) for label in labels] or progress.shards

    def problems(self) -> Iterator[str]:
        """Why a report that holds this run is not that of a whole test."""
        report = self.report
        name = f"The run in {self.folder}" + f" (shard {self.shard})" * (self.shard != "1/1")
        yield from report.incomplete
        if report.error:
            yield f"{name} was stopped by an error: {report.error}"
        elif report.interrupted or not report.progress.finished:
            yield f"{name} {'was interrupted' if report.interrupted else 'did not finish'}."
        elif conclude(report).status == Status.NO_VERDICT:
            yield f"{name} reached no verdict."
        else:
            yield from (f"{name} is incomplete. {flaw}" for flaw in flaws(report))


def merge(runs: Sequence[Run], ledger: Ledger) -> list[tuple[Entry, Finding]]:
    """Fill the ledger, and return each finding that it keeps with its entry."""
    report = ledger.report
    seeds = {run.report.seed for run in runs}
    report.seed = seeds.pop() if len(seeds) == 1 else None
    report.date = max(run.report.date for run in runs)
    allowed = {op for run in runs for op in run.report.progress.run.get("--ops", ())}
    report.progress.run = {"--ops": sorted(allowed)}
    if [run.folder.resolve() for run in runs] == [ledger.out.resolve()]:  # it can then still be resumed
        report.progress, report.generated_with = copy(runs[0].report.progress), runs[0].report.generated_with
    report.progress.shards = _distinct(shard for run in runs for shard in run.shards)
    report.incomplete = _distinct(problem for run in runs for problem in run.problems())
    report.failures = _distinct(failure for run in runs for failure in run.report.failures)
    report.warnings = _distinct(_warnings(runs))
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


def _distinct(items: Iterable[Item]) -> list[Item]:
    return list(dict.fromkeys(items))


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
            each.relative_to(folder).as_posix(): each.read_bytes()
            for each in (*folder.iterdir(), *folder.glob(f"{SMALLEST}/*"))
            if each.is_file()
            and not (each.is_symlink() or (each.parent != folder and each.parent.is_symlink()))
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


def _warnings(runs: Sequence[Run]) -> Iterator[str]:
    seen: set[tuple[Shard, int | None]] = set()
    first: dict[str, Run] = {}  # by campaign
    for run in runs:
        yield from run.report.warnings
        for shard in run.shards:
            if (shard, run.report.seed) in seen:
                yield f"{run.folder} has the same cases on {shard.label} as another run, so they count twice."
            seen.add((shard, run.report.seed))
        other = first.setdefault(run.campaign, run)
        for name, theirs, ours in changed_versions(other.report.generated_with, run.report.generated_with):
            yield (
                f"{run.folder} was generated with {name} {ours}, and {other.folder} with {theirs}, "
                "so their seed may not give the same cases."
            )
