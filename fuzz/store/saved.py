"""Saved cases: find them, and judge them again."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from backends import registry
from corpus.errors import UserError
from corpus.failure import Failure, sort_of
from corpus.files import PROGRAM, SMALLEST, is_case, read_case, read_finding, read_json, read_program, reading
from corpus.finding import Finding
from corpus.pattern import Pattern
from corpus.program import Program
from corpus.proto import invalidity, to_model
from corpus.report import Entry, Report
from fuzz.findings import programs
from fuzz.findings.investigation import finding_for
from fuzz.findings.severity import rate
from fuzz.grouping.bugs import Bug
from fuzz.judging.judge import Judge, Verdict
from fuzz.judging.program_judge import ProgramJudge, ProgramVerdict
from oracles.evaluate import Trace, make_trace
from oracles.readings import ordinary
from oracles.value import NoVerdict

# Where the other commands write if their --out holds a run.
SIDE_FOLDERS = ("check", "reduce", "replay", "report")


class Stated(NamedTuple):
    """The bug that a saved case is said to show, and its ID."""

    id: str
    bug: Bug

    @classmethod
    def of(cls, finding: Finding) -> Self:
        return cls(finding.id, Bug.of(finding))


@dataclass(frozen=True)
class Saved:
    """`trace` is None for a `program`, and if the reference has no verdict. `reason` then says why."""

    folder: Path
    trace: Trace | None
    finding: Finding | None
    stated: Stated | None
    reason: str = ""
    program: Program | None = None


def load_finding(folder: Path) -> Finding:
    """Older findings lack a severity, and the `cause` of an error, which only their backend can tell."""
    if not folder.is_dir():
        raise UserError(f"{folder} is missing")
    finding = read_finding(folder)
    if not finding.failure.cause and finding.pattern.backend in registry.names():
        finding.failure = finding.failure.without(registry.find(finding.pattern.backend).noise)
    if not finding.severity:
        rate(finding)
    return finding


def case_folders(paths: Sequence[Path]) -> list[Path]:
    """Each path is a case, a finding, a file within one, a run folder, or a folder of any of these.

    A case that has lost some or all of its files is still listed, so that reading it names what is missing.
    """

    def below(folder: Path) -> Iterator[Path]:
        if is_case(folder) or is_finding(folder):
            yield folder
            return
        skipped: tuple[str, ...] = ("gaps",)
        if (folder / "report.json").exists():
            yield from (folder / entry.path for entry in _listed(folder))
            skipped += SIDE_FOLDERS
        for child in sorted(folder.iterdir()):
            hidden = child.name.startswith(".") or child.name in skipped
            if child.is_dir() and not child.is_symlink() and not hidden:
                yield from below(child)

    found = []
    for path in paths:
        if not path.exists():
            raise UserError(f"{path} does not exist")
        folder = path if path.is_dir() else path.parent
        is_run = (folder / "report.json").exists()
        folders = list(below(folder)) if path.is_dir() or is_run or is_case(folder) else []
        if not folders and not is_run:
            raise UserError(f"{path} holds no saved case: a case is a folder with model.onnx or program.py")
        found += folders
    return list(dict.fromkeys(found))


def _listed(run: Path) -> list[Entry]:
    return [entry.checked() for entry in Report.read(run / "report.json").findings]


def is_finding(folder: Path) -> bool:
    """Whether a command wrote the folder as a finding."""
    in_run = folder.parent.name == "findings" and (folder.parent.parent / "report.json").exists()
    return in_run or (folder / "finding.json").exists()


def reading_of(finding: Finding | None) -> AbstractContextManager[object]:
    """The reading of the spec under which the finding was made."""
    return ordinary() if finding and finding.ordinary else nullcontext()


def load(folder: Path) -> Saved:
    finding = load_finding(folder) if is_finding(folder) else None
    stated = Stated.of(finding) if finding else _stated_in(folder)
    if (folder / PROGRAM).exists():
        return Saved(folder, None, finding, stated, program=read_program(folder / PROGRAM))
    graph, feeds = read_case(folder)
    if missing := [name for name in graph.inputs if any(name not in feed for feed in feeds)]:
        raise UserError(f"{folder} has no value for the input {missing[0]!r}")
    if reason := invalidity(to_model(graph)):
        raise UserError(f"the model in {folder} is invalid: {reason.splitlines()[0]}")
    try:
        with reading_of(finding):
            return Saved(folder, make_trace(graph, feeds), finding, stated)
    except NoVerdict as error:
        return Saved(folder, None, finding, stated, str(error))


def smallest_of(saved: Saved) -> Saved:
    """The minimal form of a finding, which is the one that its ID stands for."""
    if saved.finding and saved.finding.smallest:
        return replace(load(saved.folder / SMALLEST), folder=saved.folder)
    return saved


def _stated_in(folder: Path) -> Stated | None:
    """The cases of `corpus/bugs` have no finding.json, and state their bug in case.json."""
    path = folder / "case.json"
    fields = read_json(path).get("bug") if path.exists() else None
    if not fields:
        return None
    with reading(path):
        return Stated(fields.pop("id"), Bug(Pattern.from_dict(fields.pop("pattern")), **fields))


def passes(finding: Finding, verdict: Verdict) -> bool:
    """Whether the verdict on its case shows that the finding is fixed, and is no stroke of luck."""
    ran = verdict.configs.get(finding.failure.config) == "passed"
    return verdict.status == "passed" and ran and not finding.flaky and not finding.fills_memory


def refiled(stated: Stated, judge: Judge, trace: Trace, verdict: Verdict) -> Finding | None:
    """The finding for a saved case that still fails, under its old ID. None if it now fails in another way.

    The words of an error may change between releases. A wrong result that becomes a crash is news.
    """
    assert verdict.failure
    if not _fails_alike(stated.bug, judge.backend.name, verdict.failure):
        return None
    return _under_old_id(stated, finding_for(judge, trace, verdict, stated.bug.pattern))


def refiled_program(
    stated: Stated, judge: ProgramJudge, program: Program, verdict: ProgramVerdict
) -> Finding | None:
    assert verdict.failure
    if not _fails_alike(stated.bug, judge.backend.name, verdict.failure):
        return None
    return _under_old_id(stated, programs.finding_for(judge, program, verdict, stated.bug.pattern))


def _fails_alike(bug: Bug, backend: str, failure: Failure) -> bool:
    return bug.pattern.backend == backend and (not bug.signature or sort_of(bug.signature) == failure.sort)


def _under_old_id(stated: Stated, finding: Finding) -> Finding:
    bug = stated.bug
    return replace(finding, id=stated.id, blame=bug.blame, cause=bug.cause or "", minimized=not bug.rough)
