"""The entries of a known-bugs file."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import onnx
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

import oracles.operators  # noqa: F401
from corpus.errors import unknown
from corpus.finding import Finding
from corpus.pattern import Pattern, op_of
from fuzz.graphs.cut import Draft
from fuzz.grouping.bugs import Bug
from fuzz.grouping.conditions import KINDS
from fuzz.grouping.patterns import Matcher
from fuzz.store.yaml_files import Item, parse, read_text
from oracles.registry import MEANINGS

_KEYS = "id backend graph when symptom stage pass place reason link versions fixed case".split()
_ON_THE_WHOLE = ("config", *dict.fromkeys(kind.name for kind in KINDS.values() if kind.shared))


def is_older(version: str, other: str) -> bool:
    """False if either is not a version number, as with some builds of one's own."""
    try:
        return Version(version) < Version(other)
    except InvalidVersion:
        return False


@dataclass(frozen=True)
class Known:
    """`fixed` is the first version that it does not cover, and `case` the folder to replay."""

    id: str
    bug: Bug
    reason: str = ""
    link: str = ""
    versions: SpecifierSet | None = None
    fixed: str = ""
    case: Path | None = None

    def covers(self, version: str) -> bool:
        if self.fixed and not is_older(version, self.fixed):
            return False
        try:
            return self.versions is None or self.versions.contains(Version(version), prereleases=True)
        except InvalidVersion:
            return False

    def describes(self, finding: Finding) -> bool:
        """An entry without a symptom or a case was written by hand, and covers all that matches it."""
        bug, pattern = self.bug, finding.pattern
        if bug.pattern.backend != pattern.backend:
            return False
        if self.id == finding.id or bug.covers(Bug.of(finding)):
            return True
        if (self.case and bug.signature) or bug.signature not in ("", finding.failure.signature):
            return False
        same_nodes = Counter(map(op_of, bug.pattern.labels)) == Counter(finding.case.graph.operators())
        trace = Draft(finding.case.graph, finding.case.inputs).traced()
        if trace and (same_nodes or bug.pattern.labels == pattern.labels or not finding.minimized):
            return bool(Matcher(trace).nodes(bug.pattern, finding.failure.config))
        return False


def read_known(path: Path) -> list[Known]:
    return [known for known, _ in entries(parse(path, read_text(path)[0]))]


def bug_list(root: Item) -> Item | None:
    """The value of `bugs`. A file may also be just that list."""
    return root if root.is_list else root.fields(("format", "bugs"), nulls=True).get("bugs")


def entries(root: Item) -> list[tuple[Known, Item]]:
    bugs = bug_list(root)
    found = [(_known(item), item) for item in bugs.items()] if bugs else []
    patterns: dict[str, Pattern] = {}
    for known, item in found:
        if patterns.setdefault(known.id, known.bug.pattern) != known.bug.pattern:
            raise item.error(f"another entry has the id {known.id}")
    return found


def _known(item: Item) -> Known:
    fields = item.fields(_KEYS)
    texts = {key: value.text() for key, value in fields.items() if key != "when"}
    for key in ("backend", "graph"):
        if not texts.get(key):
            raise item.error(f"this entry has no {key}")
    pattern = _pattern(fields)
    id = texts.get("id") or pattern.id
    if not re.fullmatch(r"\w[\w.-]{0,199}", id):
        raise fields.get("id", item).error(f"an id has only letters, digits, '.', '_' and '-', unlike {id!r}")
    symptom = " ".join(texts.get("symptom", "").split())
    return Known(
        id,
        Bug(pattern, symptom, texts.get("stage"), texts.get("pass"), texts.get("place")),
        texts.get("reason", ""),
        texts.get("link", ""),
        _versions(fields["versions"]) if "versions" in fields else None,
        texts.get("fixed", ""),
        item.path.parent / texts["case"] if texts.get("case") else None,
    )


def _pattern(fields: dict[str, Item]) -> Pattern:
    when = fields["when"].fields() if "when" in fields else {}
    for key, item in when.items():
        if "." not in key and key not in _ON_THE_WHOLE:
            raise item.error(unknown("condition", key, _ON_THE_WHOLE))
    conditions = {key: [each.text() for each in item.items()] for key, item in when.items()}
    try:
        pattern = Pattern.from_dict(
            {"backend": fields["backend"].text(), "graph": fields["graph"].text(), "when": conditions}
        )
    except ValueError as error:
        raise fields["graph"].error(error) from error
    for op in sorted(pattern.ops):
        if op not in MEANINGS and not onnx.defs.has(op) and "case" not in fields:
            raise fields["graph"].error(unknown("operator", op, MEANINGS))
    return pattern


def _versions(item: Item) -> SpecifierSet:
    text = item.text()
    try:
        return SpecifierSet(f"=={text}" if text[:1].isdigit() else text)
    except InvalidSpecifier as error:
        raise item.error(f"versions takes a range such as '>=1.20,<1.33', not {text!r}") from error
