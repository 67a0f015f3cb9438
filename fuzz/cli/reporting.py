"""The frame around each command that writes a report. However it ends, the files agree with its status."""

import traceback
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path

from typer import Exit

from corpus.errors import UserError
from corpus.report import Report
from fuzz.cli.process import own_failure, signals_ignored
from fuzz.store.ledger import Ledger
from fuzz.store.runs import has_run, report_in
from reports.conclusion import Status, conclude
from reports.terminal import Terminal


def holds_run(out: Path) -> bool:
    """Whether the folder has the report of a run or of a merge, which may have cost a night."""
    report = report_in(out)
    return bool(report and (report.is_run or report.is_merge))


def beside_run(out: Path, command: str) -> Path:
    """The folder for a command that must leave a run in `out` whole."""
    return out / command if holds_run(out) else out


@contextmanager
def reporting(command: str, out: Path, published: Collection[str] = ()) -> Iterator[tuple[Ledger, Terminal]]:
    """Lock the folder for the body, then write the report and exit with the status of its conclusion."""
    began = f"{datetime.now(UTC):%Y-%m-%d %H:%M}"
    with Ledger(out, Report(command=command, date=began), published) as ledger, Terminal() as terminal:
        try:
            yield ledger, terminal
        except KeyboardInterrupt:
            ledger.report.interrupted = True
        except UserError as error:
            ledger.report.error = str(error)
        except Exception as error:
            ledger.report.error = f"{own_failure(error)}; see {out / 'internal-errors.log'}"
            with suppress(UserError):
                ledger.log(traceback.format_exc())
        report = ledger.report
        # What ends before it has begun must not take the place of an earlier run's report.
        if (report.error or report.interrupted) and not ledger.saved and _would_displace(out):
            raise UserError(report.error) if report.error else Exit(Status.INTERRUPTED)
        with signals_ignored(), suppress(UserError) if report.error else nullcontext():
            ledger.save(final=True)
    if command not in ("check", "reduce"):
        terminal.summary(report)
    terminal.conclusion(report, out)
    conclusion = conclude(report)
    if conclusion.status == Status.ERROR:
        raise UserError(conclusion.problems[0])
    raise Exit(conclusion.status)


def _would_displace(out: Path) -> bool:
    """A folder whose report cannot be read may hold a run too."""
    return holds_run(out) or (has_run(out) and not report_in(out))
