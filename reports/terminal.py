"""What a run prints: live progress on a terminal, plain lines elsewhere."""

import re
import textwrap
from collections import Counter
from pathlib import Path
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.text import Text

from corpus.finding import HIGH, SEVERITIES, Finding
from corpus.report import Entry, Report, Tally
from reports import wording
from reports.conclusion import Status, conclude
from reports.wording import counted

_PLAIN_EVERY = 30.0
_MOST_LINES = 16
_MOST_PASSES = 12
_MOST_TITLES = 10
_STYLES = {Status.CLEAN: "bold green", Status.FAILED: "bold red"}


def _build(label: str, version: str) -> str:
    return label if version == Tally().version or version in label else f"{label} {version}"


class Terminal:
    """Prints text without reading it as markup, so names and compilers' messages show as they are."""

    def __init__(self) -> None:
        self._console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._live = Live(console=self._console, auto_refresh=False, transient=True)
        self._shown = 0.0

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self._console.is_terminal:
            self._live.stop()

    def say(self, text: str = "", style: str = "") -> None:
        self._console.print(Text(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text), style))

    def warn(self, text: str) -> None:
        self.say(f"warning: {text}", "yellow")

    def status(self, text: str, seconds: float) -> None:
        """Update the status line in place on a terminal. Elsewhere, print it only now and then."""
        if seconds < self._shown + (0.2 if self._console.is_terminal else _PLAIN_EVERY):
            return
        self._shown = seconds
        if self._console.is_terminal:
            self._live.update(Text(text, "cyan"), refresh=True)
        else:
            self.say(text)

    def started(self, label: str, version: str) -> None:
        self.say(f"Testing {_build(label, version)}")

    def progress(self, report: Report, seconds: float) -> None:
        cases = f"{counted(report.cases, 'case')} ({report.cases / max(seconds, 1e-3):.3g} a second)"
        found = f"{counted(len(report.findings), 'finding')}, {counted(len(report.gaps), 'gap')}"
        self.status(f"{seconds:.0f}s: {cases}, {found}", seconds)

    def finding(self, entry: Entry, finding: Finding, out: Path) -> None:
        if not entry.is_new:
            self.say(f"{entry.status}: {entry.id}: {entry.title}", "dim")
            return
        self.say()
        self.say(f"{'REGRESSION' if entry.regression else 'NEW'} {entry.backend}: {entry.title}", "bold red")
        has_values = finding.failure.actual is not None
        result = wording.side_by_side(finding) if has_values else wording.gist(finding.failure.message, 300)
        for part in (wording.graph_text(finding), textwrap.indent(result, "    ")):
            lines = part.splitlines()
            self.say("\n".join(lines[:_MOST_LINES] + ["    ..."] * (len(lines) > _MOST_LINES)))
        self.say(f"    Severity {entry.severity}: {entry.severity_reason}.")
        for words, ids in (("related to", entry.related), ("takes the place of", entry.repeats)):
            if ids:
                self.say(f"    {words} {wording.shortened(', '.join(ids), 200)}", "dim")
        self.say(f"    {out / entry.path / 'issue.md'}", "dim")

    def summary(self, report: Report) -> None:
        self.say()
        for label, tally in report.backends.items():
            counts = f"{tally.passed:,} passed, {tally.failed:,} failed, {tally.unsupported:,} unsupported"
            self.say(f"{_build(label, tally.version)}: {counts}, {tally.undecided:,} undecided")
            if tally.passes:
                self._passes(tally, report.progress.run.get("--aim"))
        for fixed in report.fixed:
            self.say(f"fixed in {fixed.version}: {fixed.id}", "green")
        if report.seed is not None and report.cases:
            self.say(
                f"{counted(report.cases, 'case')} in {report.seconds:.0f}s with seed {report.seed}: "
                f"{counted(report.operator_count, 'operator')}, {report.decided:.1%} of elements decided."
            )
        self._worst(report)

    def _worst(self, report: Report) -> None:
        new = sorted((entry for entry in report.findings if entry.is_new), key=lambda entry: entry.rank)
        if not new:
            return
        totals = Counter(entry.severity for entry in new)
        counts = ", ".join(f"{totals[each]} {each}" for each in SEVERITIES if totals[each])
        heading = "New" if len(new) <= _MOST_TITLES else f"The worst {_MOST_TITLES} of the new"
        self.say(f"\n{heading} findings ({counts}):")
        for entry in new[:_MOST_TITLES]:
            backend = f"{entry.backend}: " * (len(report.backends) > 1)
            self.say(f"  {entry.severity:8}{backend}{entry.title}", "red" * (entry.severity == HIGH))

    def _passes(self, tally: Tally, aim: str | None) -> None:
        """The page and report.json have every pass."""
        if aim:
            cases = tally.passes.get(aim, 0)
            self.say(
                f"    {aim} changed {counted(cases, 'case')}, or {cases / max(tally.cases, 1):.0%} of all."
            )
            return
        fired = sorted((cases, name) for name, cases in tally.passes.items() if cases)
        self.say(f"    {wording.passes_fired(tally)}.", "dim")
        lists = {"Least often": [f"{name} ({cases:,})" for cases, name in fired], "Never": tally.idle_passes}
        for words, names in lists.items():
            if names:
                more = f" and {len(names) - _MOST_PASSES} more" * (len(names) > _MOST_PASSES)
                self.say(f"    {words}: {', '.join(names[:_MOST_PASSES])}{more}.", "dim")

    def conclusion(self, report: Report, out: Path) -> None:
        """The last lines of every command that writes a report."""
        conclusion = conclude(report)
        for line in conclusion.warnings:
            self.warn(line)
        for line in conclusion.problems:
            self.say(line, "yellow")
        others = [f"{count} {name}" for name, count in sorted(report.statuses().items()) if name != "new"]
        others += [counted(len(report.gaps), "gap")] * bool(report.gaps)
        line = f"{', '.join([conclusion.headline, *others])}. Written to {out}"
        self.say(line, _STYLES.get(conclusion.status, "bold yellow"))
