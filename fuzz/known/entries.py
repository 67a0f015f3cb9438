"""The entries of a known-bugs file."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import onnx
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

import oracles.operators  # noqa: F401
from backends import registry
from backends.command import NAME as COMMAND
from corpus.dtypes import FLOAT32, dtype_named
from corpus.errors import spelled, unknown
from corpus.failure import WORDLESS, WRONG, Failure
from corpus.finding import Finding
from corpus.pattern import Condition, Pattern, op_of
from corpus.program import LANGUAGES, ONNX, PYTORCH
from fuzz.graphs.cut import Draft
from fuzz.grouping.bugs import Bug
from fuzz.grouping.case_conditions import TYPE_CLASSES, type_class
from fuzz.grouping.conditions import ANY, KINDS
from fuzz.grouping.patterns import Matcher
from fuzz.grouping.program_patterns import PHRASES
from fuzz.store.yaml_files import Item, parse, read_text
from oracles.registry import MEANINGS

_KEYS = (
    "id backend language graph when symptom stage pass place cause reason link versions fixed case".split()
)
_ON_THE_WHOLE = ("config", *dict.fromkeys(kind.name for kind in KINDS.values() if kind.shared))
_STAGES = ("import", "compile", "run", "rewrite")
# The kinds of a finding in `report.json`, and the words of its title, which people copy into `symptom`.
_SYMPTOMS = {
    **dict.fromkeys(("value", "shape", "dtype", "wrong value", "wrong values", "wrong results"), WRONG),
    **dict.fromkeys(("wrong shape", "wrong type", "wrong dtype"), WRONG),
    **{"crashes": "crash", "hang": "timeout", "hangs": "timeout"},
}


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
        return self._fits(finding.identity) or bool(
            finding.smallest and not self.case and self._fits(finding)
        )

    def _fits(self, finding: Finding) -> bool:
        bug, pattern = self.bug, finding.pattern
        if (bug.pattern.backend, bug.pattern.language) != (pattern.backend, pattern.language):
            return False
        if self.id == finding.id or bug.covers(Bug.of(finding)):
            return True
        if bug.signature and (self.case or finding.failure.signature.lower() not in _readings(bug.signature)):
            return False
        if finding.is_program:
            return bug.pattern.labels == pattern.labels and bug.pattern.conditions <= pattern.conditions
        same_nodes = Counter(map(op_of, bug.pattern.labels)) == Counter(finding.case.graph.operators())
        trace = Draft(finding.case.graph, finding.case.inputs).traced()
        if trace and (same_nodes or bug.pattern.labels == pattern.labels or not finding.minimized):
            return bool(Matcher(trace).nodes(bug.pattern, finding.failure.config))
        return False


def _readings(symptom: str) -> tuple[str, str]:
    """A person may have copied an error's words from a report, or its whole message with the particulars."""
    return symptom.lower(), (Failure("error", "", symptom).signature or symptom).lower()


def read_known(path: Path) -> list[Known]:
    return [known for known, _ in entries(parse(path, read_text(path)[0]))]


def bug_list(root: Item) -> Item | None:
    """The value of `bugs`. A file may also be just that list."""
    return root if root.is_list else root.fields(("format", "bugs"), nulls=True).get("bugs")


def entries(root: Item) -> list[tuple[Known, Item]]:
    bugs = bug_list(root)
    items = bugs.items() if bugs else []
    absent = {COMMAND, *filter(None, map(_vouched_for, items))}
    found = [(_known(item, absent), item) for item in items]
    patterns: dict[str, Pattern] = {}
    for known, item in found:
        if patterns.setdefault(known.id, known.bug.pattern) != known.bug.pattern:
            raise item.error(f"another entry has the id {known.id}")
    return found


def _vouched_for(item: Item) -> str | None:
    """The entry's backend if its ID starts with that name, as every ID from `fuzz accept` does.

    Such a name is no typing mistake, even if this machine lacks the plug-in. One file may serve several.
    """
    fields = item.fields(_KEYS)
    backend, id = (fields[key].text() if key in fields else "" for key in ("backend", "id"))
    names = [*registry.names(), backend]
    starts = [each for each in names if id.startswith(re.sub(r"[^a-z0-9-]+", "-", f"{each}-".lower()))]
    return backend if max(starts, key=len, default=None) == backend else None


def _backend(item: Item, absent: Collection[str]) -> str:
    name = item.text()
    if found := registry.proper_name(name) or spelled(name, absent):
        return found
    if re.search("==|@", name):
        raise item.error("backend takes a name alone; put a version under 'versions'")
    remedy = f"If it is a plug-in that is not installed here, start the entry's id with '{name.lower()}-'"
    raise item.error(f"{unknown('backend', name, registry.names())}. {remedy}")


def _known(item: Item, absent: Collection[str]) -> Known:
    fields = item.fields(_KEYS)
    texts = {key: value.text() for key, value in fields.items() if key != "when"}
    for key in ("backend", "graph"):
        if not texts.get(key):
            raise item.error(f"this entry has no {key}")
    pattern = _pattern(fields, _backend(fields["backend"], absent))
    id = texts.get("id") or pattern.id
    if not re.fullmatch(r"\w[\w.-]{0,199}", id):
        raise fields.get("id", item).error(f"an id has only letters, digits, '.', '_' and '-', unlike {id!r}")
    symptom = " ".join(texts.get("symptom", "").split())
    symptom = spelled(symptom, WORDLESS, _SYMPTOMS) or symptom
    stage = spelled(texts.get("stage", ""), _STAGES) or texts.get("stage")
    return Known(
        id,
        Bug(pattern, symptom, stage, texts.get("pass"), texts.get("place"), cause=texts.get("cause")),
        texts.get("reason", ""),
        texts.get("link", ""),
        _versions(fields["versions"]) if "versions" in fields else None,
        texts.get("fixed", ""),
        item.path.parent / texts["case"] if texts.get("case") else None,
    )


def _pattern(fields: dict[str, Item], backend: str) -> Pattern:
    when = fields["when"].fields() if "when" in fields else {}
    language = fields["language"].text() if "language" in fields else ONNX
    if (language := spelled(language, LANGUAGES) or language) not in LANGUAGES:
        raise fields["language"].error(unknown("language", language, LANGUAGES))
    if language == PYTORCH:
        return _program_pattern(fields["graph"], when, backend)
    for key, item in when.items():
        if "." not in key and key not in _ON_THE_WHOLE:
            raise item.error(unknown("condition", key, _ON_THE_WHOLE))
    by_hand = "case" not in fields  # `fuzz accept` makes no typing mistakes, but may be of another release
    conditions = {
        key: [_value(key, each, backend) if by_hand else each.text() for each in item.items()]
        for key, item in when.items()
    }
    try:
        pattern = Pattern.from_dict({"backend": backend, "graph": fields["graph"].text(), "when": conditions})
    except ValueError as error:
        raise fields["graph"].error(error) from error
    for op in sorted(pattern.ops):
        if op not in MEANINGS and not onnx.defs.has(op) and by_hand:
            raise fields["graph"].error(unknown("operator", op, MEANINGS))
    return pattern


def _program_pattern(graph: Item, when: dict[str, Item], backend: str) -> Pattern:
    conditions = {key: [each.text() for each in item.items()] for key, item in when.items()}
    for key, values in conditions.items():
        known = {f"{name}: {value}" for name, value in PHRASES}
        for text in (
            {f"{key}: {value}" for value in values} - known if "." not in key and key != "config" else ()
        ):
            raise when[key].error(unknown("condition", text, known))
    try:
        return Pattern.from_dict(
            {"backend": backend, "language": PYTORCH, "graph": graph.text(), "when": conditions}
        )
    except ValueError as error:
        raise graph.error(error) from error


def _value(key: str, item: Item, backend: str) -> str:
    """A condition's value as a pattern has it. A condition that could never hold is an error."""
    name, text, label = Condition.parse(key, item.text())
    if label:
        schemas = [each for each in onnx.defs.get_all_schemas_with_history() if each.name == op_of(label)]
        names = {n for each in schemas for n in (*each.attributes, *(formal.name for formal in each.inputs))}
        names |= {kind.name for kind in KINDS.values() if not kind.shared and kind.name != ANY}
        if schemas and name not in names:
            raise item.error(unknown(f"condition on {label}", name, names))
        return text
    if name == "config":  # a config file may add others
        return spelled(text, registry.find(backend).configs if backend in registry.names() else ()) or text
    values = [kind.value for kind in KINDS.values() if kind.name == name]
    if name == "dtype":
        dtype, values = dtype_named(text), list(TYPE_CLASSES)
        if dtype is FLOAT32:
            raise item.error("float32 is the ordinary type and no condition; leave dtype out")
        if dtype is not None:
            return type_class(dtype)
    if value := spelled(text, values):
        return value
    raise item.error(unknown(f"value of {name}", text, values))


def _versions(item: Item) -> SpecifierSet:
    text = item.text()
    try:
        return SpecifierSet(f"=={text}" if text[:1].isdigit() else text)
    except InvalidSpecifier as error:
        raise item.error(f"versions takes a range such as '>=1.20,<1.33', not {text!r}") from error
