"""Saved cases: find them, and judge them again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from backends import registry
from corpus.errors import UserError
from corpus.failure import WORDLESS
from corpus.files import is_case, read_case, read_finding, read_json, reading
from corpus.finding import Finding
from corpus.pattern import Pattern
from corpus.proto import invalidity, to_model
from fuzz.findings.investigation import finding_for
from fuzz.grouping.bugs import Bug
from fuzz.judging.judge import Judge, Verdict
from oracles.evaluate import Trace, make_trace
from oracles.value import NoVerdict


class Stated(NamedTuple):
    """The bug that a saved case is said to show, and its ID."""

    id: str
    bug: Bug

    @classmethod
    def of(cls, finding: Finding) -> Self:
        return cls(finding.id, Bug.of(finding))


@dataclass(frozen=True)
class Saved:
    """`trace` is None if the reference has no verdict on the case, and `reason` then says why."""

    folder: Path
    trace: Trace | None
    finding: Finding | None
    stated: Stated | None
    reason: str = ""


def load_finding(folder: Path) -> Finding:
    """Older findings lack the `cause` of an error, which only their backend can tell from the message."""
    finding = read_finding(folder)
    if not finding.failure.cause and finding.pattern.backend in registry.names():
        finding.failure = finding.failure.without(registry.find(finding.pattern.backend).noise)
    return finding


def case_folders(paths: Sequence[Path]) -> list[Path]:
    """Each path is a case, a finding, a file within one, a run folder, or a folder of any of these."""

    def below(folder: Path) -> Iterator[Path]:
        if is_case(folder):
            yield folder
            return
        for child in sorted(folder.iterdir()):
            skipped = child.name.startswith(".") or (
                child.name == "gaps" and (folder / "report.json").exists()
            )
            if child.is_dir() and not child.is_symlink() and not skipped:
                yield from below(child)

    found = []
    for path in paths:
        if not path.exists():
            raise UserError(f"{path} does not exist")
        folder = path if path.is_dir() else path.parent
        is_run = (folder / "report.json").exists()
        folders = list(below(folder)) if path.is_dir() or is_run or is_case(folder) else []
        if not folders and not is_run:
            raise UserError(f"{path} holds no saved case: a case is a folder with model.onnx and inputs.npz")
        found += folders
    return list(dict.fromkeys(found))


def load(folder: Path) -> Saved:
    graph, feeds = read_case(folder)
    finding = load_finding(folder) if (folder / "finding.json").exists() else None
    if missing := [name for name in graph.inputs if any(name not in feed for feed in feeds)]:
        raise UserError(f"{folder} has no value for the input {missing[0]!r}")
    if reason := invalidity(to_model(graph)):
        raise UserError(f"the model in {folder} is invalid: {reason.splitlines()[0]}")
    stated = Stated.of(finding) if finding else _stated_in(folder)
    try:
        return Saved(folder, make_trace(graph, feeds), finding, stated)
    except NoVerdict as error:
        return Saved(folder, None, finding, stated, str(error))


def _stated_in(folder: Path) -> Stated | None:
    """The cases of `corpus/bugs` have no finding.json, and state their bug in case.json."""
    path = folder / "case.json"
    fields = read_json(path).get("bug") if (folder / "model.onnxtxt").exists() else None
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
    bug, failure = stated.bug, verdict.failure
    assert failure
    sorts = {each if each in WORDLESS else "error" for each in (bug.signature, failure.signature)}
    if bug.pattern.backend != judge.backend.name or (bug.signature and len(sorts) > 1):
        return None
    finding = finding_for(judge, trace, verdict, bug.pattern)
    return replace(finding, id=stated.id, blame=bug.blame, minimized=not bug.rough)
