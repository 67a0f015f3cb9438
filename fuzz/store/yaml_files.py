"""Read YAML that people write. Each value stays the text that was typed, and knows its line for errors."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from corpus.errors import UserError, unknown
from corpus.files import check_format, reading

MOST_BYTES = 2_000_000
MOST_DEPTH = 20
MOST_VALUES = 200_000  # with aliases expanded
_NULL = "tag:yaml.org,2002:null"
_RANGE = re.compile(r"!=|>(?=\d)")
_QUOTE = 'a value that starts with {} needs quotes, as in versions: ">=1.20"'
# PyYAML's words for a mistake, whether it lies where the value began, and what a person should do about it.
_REMEDIES = (
    ("scanning a block scalar|scanning an? (alias|anchor|tag)|cannot start any token", True, _QUOTE),
    ("undefined alias", True, "no anchor has this name; if the * is part of the value, put that in quotes"),
    ("escape", False, "a backslash is special in double quotes; use single quotes"),
    ("scanning a quoted scalar", True, "this quote is never closed"),
    (
        "parsing a flow (sequence|mapping)",
        True,
        "this {} is not closed, or a value in it needs a comma or quotes",
    ),
    (
        "mapping values are not",
        False,
        "put a value that holds ': ' in quotes, or indent this key like the others",
    ),
    ("could not find expected ':'", True, "expected 'key: value', with a space after the colon"),
    (
        "parsing a block",
        False,
        "indent this line like the others of its level, and quote a value whole or not at all",
    ),
    ("a single document", False, "a file holds one document; remove this '---'"),
)


@dataclass(frozen=True)
class Item:
    """One value of a file. YAML's own types would read the version 1.20 as 1.2, and the seed 010 as 8."""

    path: Path
    node: yaml.Node

    def error(self, cause: object) -> UserError:
        return UserError(f"{self.path}, line {self.node.start_mark.line + 1}: {cause}")

    @property
    def is_list(self) -> bool:
        return isinstance(self.node, yaml.SequenceNode)

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, yaml.MappingNode)

    def text(self) -> str:
        if not isinstance(self.node, yaml.ScalarNode):
            raise self.error(f"expected one value, not a {'list' if self.is_list else 'mapping'}")
        if "\0" in self.node.value:
            raise self.error("a value cannot hold a null character")
        return str(self.node.value).strip()

    def items(self) -> list["Item"]:
        """The items of a list. A single value counts as a list of one."""
        nodes = self.node.value if self.is_list else [self.node]
        return [Item(self.path, node) for node in nodes if node.tag != _NULL]

    def fields(self, valid: Collection[str] | None = None, nulls: bool = False) -> dict[str, "Item"]:
        """The mapping's values. Null ones are left out unless `nulls`. In `valid` keys, _ may stand for -."""
        if self.node.tag == _NULL:
            return {}
        if not self.is_mapping:
            raise self.error("expected lines of the form 'key: value'")
        merged, own = dict[str, Item](), dict[str, Item]()
        for key, value in ((Item(self.path, k), Item(self.path, v)) for k, v in self.node.value):
            name = key.text().replace("_", "-") if valid else key.text()
            if name == "<<":
                for each in value.items():
                    merged = each.fields(valid, nulls=True) | merged
            elif valid and name not in valid:
                raise key.error(unknown("key", key.text(), valid))
            elif name in own:
                raise key.error(f"the key {name!r} is given twice")
            else:
                own[name] = value
        return {name: item for name, item in (merged | own).items() if nulls or item.node.tag != _NULL}

    def plain(self) -> Any:
        """The value converted to YAML's own types, such as numbers and booleans."""
        try:
            return yaml.SafeLoader("").construct_document(self.node)
        except (yaml.YAMLError, ValueError) as error:
            raise self.error(getattr(error, "problem", error)) from error


def read_text(path: Path) -> tuple[str, str]:
    """The file's text and its encoding. Line endings and any byte order mark are preserved."""
    with reading(path), path.open("rb") as file:
        data = file.read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise UserError(f"{path} is larger than the limit of {MOST_BYTES:,} bytes")
        try:
            encoding = str(yaml.reader.Reader(data).encoding)
        except yaml.reader.ReaderError as error:
            raise UserError(f"{path} is not text in UTF-8: see position {error.position}") from error
        return data.decode(encoding), encoding


def parse(path: Path, text: str) -> Item:
    """Return the root value, after checking its `format`. A file that states no format has format 1."""
    try:
        node = yaml.compose(text, yaml.SafeLoader) or yaml.ScalarNode(_NULL, "")
    except RecursionError as error:
        raise UserError(f"{path} is nested deeper than the limit of {MOST_DEPTH} levels") from error
    except yaml.MarkedYAMLError as error:
        line, cause = _explained(error, text)
        raise UserError(f"{path}, line {line + 1}: {cause}") from error
    root = Item(path, node)
    if node.start_mark:  # an empty file has no values
        _check_values(root, text)
    if root.is_mapping and (version := root.fields().get("format")):
        check_format(path, version.text())
    return root


def _explained(error: yaml.MarkedYAMLError, text: str) -> tuple[int, str]:
    """The line to look at, and what to do there. The line is not quoted, since it may hold a secret."""
    words = ", ".join(filter(None, [error.context, error.problem]))
    met = error.problem_mark or error.context_mark
    assert met
    began = error.context_mark or met
    if text[met.index : met.index + 1] == "\t":
        return met.line, "a tab is not allowed here; replace it with spaces"
    for pattern, at_start, remedy in _REMEDIES:
        if re.search(pattern, words):
            mark = began if at_start else met
            return mark.line, remedy.format(text[mark.index : mark.index + 1])
    return met.line, words


def _check_values(root: Item, text: str) -> None:
    left, values = [(root.node, 1)], 0
    while left:
        node, depth = left.pop()
        values += 1
        # YAML reads the ranges `!=1.20` and `>1` without an error, but drops their signs.
        sign = _RANGE.match(text, node.start_mark.index)
        if sign and (not node.value or node.tag.startswith("!=")):
            raise Item(root.path, node).error(_QUOTE.format(sign[0]))
        if depth > MOST_DEPTH:
            raise Item(root.path, node).error(f"nested deeper than the limit of {MOST_DEPTH} levels")
        if values > MOST_VALUES:
            raise UserError(f"{root.path} has more than the limit of {MOST_VALUES:,} values")
        if isinstance(node, yaml.SequenceNode):
            left += [(each, depth + 1) for each in node.value]
        elif isinstance(node, yaml.MappingNode):
            left += [(each, depth + 1) for pair in node.value for each in pair]
