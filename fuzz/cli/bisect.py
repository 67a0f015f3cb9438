"""`fuzz bisect`."""

from bisect import bisect_right
from functools import cache
from pathlib import Path
from typing import Annotated

from packaging.version import InvalidVersion, Version
from typer import Argument, Option

from backends.command import NAME as COMMAND
from backends.host.releases import published
from backends.host.targets import resolve
from backends.registry import find
from corpus.errors import UserError
from corpus.files import write_file, writing
from corpus.finding import NEWER, Finding
from corpus.program import Program
from fuzz.cli import flags
from fuzz.findings.titles import title
from fuzz.judging.judge import Judge, Verdict
from fuzz.judging.program_judge import ProgramJudge, ProgramVerdict
from fuzz.store.saved import load
from fuzz.user_models.releases import history, sentence
from oracles.evaluate import Trace
from reports.folder import folder_files
from reports.terminal import Terminal
from reports.wording import gist


def bisect(
    folder: Annotated[Path, Argument(metavar="FINDING", help="The folder of a finding.")],
    since: Annotated[str | None, Option(metavar="VERSION", help="Try no release older than this.")] = None,
    timeout: flags.Timeout = flags.TIMEOUT,
) -> None:
    """Find the release of the compiler that broke a finding, and the one that fixed it."""
    limit, oldest = flags.seconds(timeout, "--timeout"), _version(since or "0")
    if not (folder / "finding.json").is_file():
        raise UserError(f"{folder} is not a finding: it has no finding.json")
    saved = load(folder)  # for a finding with two forms, the one that its issue text shows
    finding, trace = saved.finding, saved.trace or saved.program
    if not finding or not trace:
        raise UserError(f"the reference has no verdict on {folder}: {saved.reason}")
    name, found_on = finding.pattern.backend, finding.setup.version
    if name == COMMAND or (backend := find(name)).program:
        raise UserError(f"{name} has no published releases; use git bisect run with repro.py")
    releases = [each for each in published(backend.package) if each >= oldest]
    skipped = []
    with Terminal() as terminal:

        @cache
        def fails(version: Version) -> bool | None:
            result, words = _attempt(finding, trace, version, limit)
            terminal.say(f"  {version!s:14}{words}", {True: "red", False: "green", None: "dim"}[result])
            if result is None:
                skipped.append(version)
            return result

        # The finding may come from a build between two releases, so start from the release on either side.
        later = bisect_right(releases, _version(found_on)) if found_on[:1].isdigit() else len(releases)
        start = next(filter(fails, releases[max(later - 1, 0) : later + 1]), None)
        if not start:
            raise UserError(f"it does not fail on the releases nearest to {found_on}, where it was found")
        finding.notes["releases"] = sentence(backend.package, history(releases, start, fails), skipped)
        terminal.say(finding.notes["releases"], "bold")
    finding.notes.pop(NEWER, None)
    files = folder_files(finding, title(finding))
    with writing(folder):
        for file in ("finding.json", "issue.md"):
            write_file(folder / file, files[file])


def _version(text: str) -> Version:
    try:
        return Version(Version(text).public)
    except InvalidVersion as error:
        raise UserError(f"{text!r} is not a version") from error


def _attempt(
    finding: Finding, trace: Trace | Program, version: Version, limit: float
) -> tuple[bool | None, str]:
    """A release that fails in another way, as by not loading the model, says nothing about this bug."""
    try:
        target = resolve(f"{finding.pattern.backend}=={version}")
        if isinstance(trace, Program):
            with ProgramJudge(target, limit) as program_judge:
                verdict: Verdict | ProgramVerdict = program_judge(trace, finding.failure.config)
        else:
            with Judge.open(target, limit) as judge:
                verdict = judge(trace, {finding.failure.config, next(iter(target.configs))})
    except UserError as error:
        return None, f"skipped: {gist(str(error), 120)}"
    if verdict.status == "passed":
        return False, "passes"
    if verdict.fails_like(finding.failure):
        return True, "fails"
    return None, f"skipped: {gist(verdict.failure.message, 120) if verdict.failure else 'no verdict'}"
