"""Saved cases: find them, and judge them again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from corpus.errors import UserError
from corpus.files import is_case, read_case, read_finding, read_json, reading
from corpus.finding import Finding
from corpus.pattern import Pattern
from corpus.proto import invalidity, to_model
from fuzz.bugs import Bug
from fuzz.identity import Matcher
from fuzz.investigation import finding_for, investigate, minimized
from fuzz.judge import Judge, Verdict
from oracles.evaluate import Trace, trace
from oracles.value import NoVerdict


@dataclass(frozen=True)
class Saved:
    """`source` is None if the reference has no verdict on the case, and `reason` then says why.

    `bug` is what the case is known to show, in which case it is minimal already.
    """

    folder: Path
    source: Trace | None
    finding: Finding | None
    bug: Bug | None
    reason: str = ""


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
    finding = read_finding(folder) if (folder / "finding.json").exists() else None
    if missing := [name for name in graph.inputs if any(name not in feed for feed in feeds)]:
        raise UserError(f"{folder} has no value for the input {missing[0]!r}")
    if reason := invalidity(to_model(graph)):
        raise UserError(f"the model in {folder} is invalid: {reason.splitlines()[0]}")
    bug = Bug.of(finding) if finding else _stated_bug(folder)
    try:
        return Saved(folder, trace(graph, feeds), finding, bug)
    except NoVerdict as error:
        return Saved(folder, None, finding, bug, str(error))


def _stated_bug(folder: Path) -> Bug | None:
    path = folder / "case.json"
    stated = read_json(path).get("bug") if (folder / "model.onnxtxt").exists() else None
    with reading(path):
        return Bug(**{**stated, "pattern": Pattern.from_dict(stated["pattern"])}) if stated else None


def shows(finding: Finding, pattern: Pattern) -> bool:
    """Whether the pattern is somewhere in the finding's case."""
    if pattern.backend != finding.pattern.backend or not pattern.ops <= finding.pattern.ops:
        return False
    try:
        source = trace(finding.case.graph, finding.case.inputs)
    except NoVerdict:
        return False
    return bool(Matcher(source).nodes(pattern, finding.failure.config))


def passes(finding: Finding, verdict: Verdict) -> bool:
    """Whether the verdict on its case shows that the finding is fixed, and is no stroke of luck."""
    ran = verdict.configs.get(finding.failure.config) == "passed"
    return verdict.status == "passed" and ran and not finding.flaky and not finding.fills_memory


def refile(saved: Saved, judge: Judge, verdict: Verdict, others: Sequence[Judge] = ()) -> Finding:
    """The finding for a saved case that fails. One that was a finding of this backend keeps its identity."""
    assert saved.source
    if saved.bug and saved.bug.pattern.backend == judge.backend.name:
        finding = finding_for(judge, saved.source, verdict, saved.bug.pattern)
        finding.id, finding.minimized = saved.bug.id, not saved.finding or saved.finding.minimized
    else:
        finding = minimized(judge, saved.source, verdict)
    investigate(finding, judge, others)
    return finding
