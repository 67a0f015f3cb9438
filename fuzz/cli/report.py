"""`fuzz report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from fuzz.cli import flags
from fuzz.cli.reporting import reporting
from fuzz.known.entries import read_known
from fuzz.known.review import Review
from fuzz.store.merging import Run, merge
from fuzz.store.runs import report_in, run_folders
from reports.wording import counted


def report(
    paths: Annotated[list[Path], Argument(metavar="RUN...", help="Run folders, or folders that hold them.")],
    out: flags.Out = flags.OUT,
    known: flags.KnownBugs = None,
    config: flags.ConfigFile = None,
) -> None:
    """Merge runs, such as the shards of a CI job, into one report with one finding for each bug."""
    # The result of an earlier merge may lie among the shards. It is merged again only if it is named.
    out_is_named = out.resolve() in {path.resolve() for path in paths}
    folders = [each for each in run_folders(paths) if out_is_named or each.resolve() != out.resolve()]
    runs = [Run(folder) for folder in folders or [out]]
    review = Review(read_known(known) if known else ())
    previous = report_in(out)
    if previous and previous.is_run and [run.folder.resolve() for run in runs] != [out.resolve()]:
        out /= "report"
    with reporting("report", out) as (ledger, terminal):
        terminal.say(f"Merging {counted(len(runs), 'run')}")
        review.review_all(merge(runs, ledger), ledger.report)
