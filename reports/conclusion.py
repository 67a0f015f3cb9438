"""What a command's work comes to. The exit status, the terminal and every file of a report repeat this."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from corpus.report import OWN_FAULT, Report
from reports.wording import counted


class Status(IntEnum):
    CLEAN = 0
    FAILED = 1
    ERROR = 2
    NO_VERDICT = 3
    INTERRUPTED = 130


@dataclass(frozen=True)
class Conclusion:
    """`problems` say why the work does not count as a whole test. `warnings` never change the status."""

    status: Status
    headline: str
    problems: list[str]
    warnings: list[str]

    @property
    def has_error(self) -> bool:
        """Whether something other than a bug of a compiler keeps the result from being green."""
        return bool(self.problems) or self.status not in (Status.CLEAN, Status.FAILED)


def conclude(report: Report) -> Conclusion:
    problems = [*filter(None, [report.error]), *report.incomplete, *missing_shards(report), *flaws(report)]
    problems = list(dict.fromkeys(problems))
    status, headline = _decide(report, problems)
    return Conclusion(status, headline, problems, list(_warnings(report)))


def _decide(report: Report, problems: list[str]) -> tuple[Status, str]:
    new, tested = report.statuses()["new"], [tally.tested for tally in report.backends.values()]
    found = counted(new, "new finding") if new else "Failed" if report.failures else ""
    if report.error:
        return Status.ERROR, "Stopped by an error" + f", with {found.lower()}" * bool(new)
    if report.interrupted:
        return Status.INTERRUPTED, "Interrupted" + f", with {found.lower()}" * bool(new)
    if not report.progress.finished:  # what a run that is killed leaves behind
        return Status.INTERRUPTED, "Not finished"
    if found:
        return Status.FAILED, found + ", and incomplete" * bool(problems)
    if problems:
        return Status.ERROR, "Incomplete" if any(tested) else "Nothing was tested"
    if report.command in ("check", "reduce"):
        return (Status.CLEAN, "Passed") if all(tested) else (Status.NO_VERDICT, "No verdict")
    return Status.CLEAN, "No new findings"


def flaws(report: Report) -> Iterator[str]:
    """What a run failed to test. A merged report has the flaws of its runs under `incomplete`."""
    if not report.is_run or report.error:
        return
    for label, tally in report.backends.items():
        if not tally.cases:
            yield f"No generated case reached {label}."
        elif not tally.tested:
            verb = "supported" if tally.unsupported == tally.cases else "gave a verdict on"
            yield f"{label} {verb} none of the {counted(tally.cases, 'case')}."
        if lost := tally.unfiled.get(OWN_FAULT):
            yield f"The fuzzer could not examine {counted(lost, 'failure')} of {label}, so a bug may be lost."


def missing_shards(report: Report) -> Iterator[str]:
    present: dict[tuple[str, str, int], set[int]] = {}
    for shard in report.progress.shards:
        present.setdefault((shard.label, shard.campaign, shard.parts), set()).add(shard.part)
    for (label, _, parts), seen in present.items():
        if len(seen) < parts:
            first = next(part for part in range(1, parts + 1) if part not in seen)
            yield (
                f"Shard {first}/{parts} of {label} is missing: only {len(seen)} of {parts} shards are here "
                "with the same seed and options."
            )


def _warnings(report: Report) -> Iterator[str]:
    yield from report.warnings
    if report.internal_errors:
        cases = counted(report.internal_errors, "case")
        yield f"The fuzzer itself failed on {cases}: see internal-errors.log."
    if report.lost:
        yield f"Workers died, and {counted(report.lost, 'case')} with them."
    for label, tally in report.backends.items():
        for reason, times in tally.unfiled.items():
            yield f"On {label}, {counted(times, 'failed case')} gave no finding: {reason}."
        if (aim := report.progress.run.get("--aim")) and tally.cases and not tally.passes.get(aim):
            yield f"No case made {aim} fire on {label}. Give a model that does with --like, or run longer."
        if report.command == "replay" and not tally.tested:
            yield f"No saved case got a verdict on {label}."
    for entry in report.findings:
        if entry.is_new and entry.baseline:
            yield f"{entry.id} counts as new. {entry.baseline}"
