"""Add findings to a known-bugs file. It is edited as text, so that its comments and layout survive."""

import json
import math
import re
import textwrap
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from corpus.errors import UserError
from corpus.files import FORMAT, finding_files, write_file, write_folder, writing
from corpus.finding import Finding
from corpus.report import Fixed
from fuzz.grouping.bugs import Bug
from fuzz.known.entries import Known, bug_list, entries
from fuzz.store.yaml_files import MOST_BYTES, Item, parse, read_text

_HEADING = "# Bugs that do not fail a run. `fuzz accept` adds to this list, and keeps your edits."
_Edit = tuple[int, int, str]  # the start and end of a span of the text, and its replacement


class KnownFile:
    """Collects changes to the file, and writes nothing before `save`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._text, self._encoding = read_text(path) if path.exists() else ("", "utf-8")
        self._newline = next(iter(re.findall(r"\r\n?|\n", self._text)), "\n")
        self._entries = entries(parse(path, self._text))
        self.known = [known for known, _ in self._entries]
        self._added: list[dict[str, Any]] = []
        self._cases: dict[Path, Finding] = {}
        self._edits: list[_Edit] = []

    def add(self, finding: Finding, reason: str, link: str, versions: str) -> str:
        """Add an entry for the finding, and return the entry's ID."""
        bug, taken = Bug.of(finding), {known.id for known in self.known}
        finding = finding.identity
        ids = (f"{finding.id}-{number}" if number > 1 else finding.id for number in count(1))
        id = next(each for each in ids if each not in taken)
        case = Path(f"{self._path.stem}-cases", id)
        site = {"symptom": bug.signature, "stage": bug.stage, "pass": bug.blame, "place": bug.place}
        fields = {"id": id, **finding.pattern.to_dict(), **site, "cause": bug.cause}
        fields |= {"reason": reason, "link": link, "versions": versions, "case": case.as_posix()}
        self._added.append({key: value for key, value in fields.items() if value})
        self._cases[self._path.parent / case] = replace(finding, id=id, attachments={})
        self.known.append(Known(id, bug, case=case))
        return id

    def mark_fixed(self, fixed: Fixed) -> bool:
        """Record the version that fixed a bug. Return False if the bug has no entry that is still open."""
        for index, (known, item) in enumerate(self._entries):
            if known.id == fixed.id and not self.known[index].fixed:
                self.known[index] = replace(known, fixed=fixed.version)
                self._edits.append(self._fixed_key(item, json.dumps(fixed.version)))
                return True
        return False

    def _fixed_key(self, item: Item, version: str) -> _Edit:
        if blank := item.fields(nulls=True).get("fixed"):
            return blank.node.start_mark.index, blank.node.end_mark.index, f" {version}"
        key = next((key for key, _ in item.node.value if key.value == "graph"), item.node.value[0][0])
        after = ", " if _is_flow(item) else "\n" + " " * key.start_mark.column
        return key.start_mark.index, key.start_mark.index, f"fixed: {version}{after}"

    def save(self) -> None:
        text = self._text
        edits = self._edits + ([self._new_entries()] if self._added or not text.strip() else [])
        for start, end, addition in sorted(edits, reverse=True):
            text = text[:start] + addition.replace("\n", self._newline) + text[end:]
        if text == self._text:
            return
        data = text.encode(self._encoding)
        if len(data) > MOST_BYTES:
            raise UserError(f"{self._path} would pass the limit of {MOST_BYTES:,} bytes")
        if len(entries(parse(self._path, text))) != len(self.known):
            raise UserError(f"cannot add to the list in {self._path} as it is laid out")
        with writing(self._path):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            for folder, finding in self._cases.items():
                if not folder.exists():
                    write_folder(folder, finding_files(finding), scratch=folder.parent)
            write_file(self._path.resolve(), data)

    def _new_entries(self) -> _Edit:
        root = parse(self._path, self._text)
        bugs = bug_list(root)
        if bugs and _is_flow(bugs) and bugs.is_list:
            last = bugs.node.value[-1].end_mark.index if bugs.node.value else None
            if last is None and not _is_flow(root):
                return self._instead(bugs, root)
            items = ",\n  ".join(json.dumps(each, ensure_ascii=False) for each in self._added)
            index = last or bugs.node.end_mark.index - 1
            return index, index, f",\n  {items}" if last else items
        if bugs and bugs.is_list:
            return self._lines_at(bugs.node.end_mark, self._block(_dash_column(self._text, bugs)))
        if _is_flow(root) or (bugs and bugs.items()):
            raise (bugs or root).error("write the entries as a list under 'bugs:'")
        if bugs:
            return self._instead(bugs, root)
        if root.is_mapping:
            indent = " " * root.node.start_mark.column
            return self._lines_at(root.node.end_mark, f"{indent}bugs:\n{self._block(len(indent) + 2)}")
        return self._lines_at(None, f"{_HEADING}\nformat: {FORMAT}\nbugs:\n{self._block(2)}")

    def _instead(self, empty: Item, root: Item) -> _Edit:
        """Replace an empty `[]` or `null` by the new entries, which start on the next line."""
        start, end = empty.node.start_mark.index, empty.node.end_mark.index
        comment = re.split(r"[\r\n]", self._text[end:])[0]
        block = self._block(root.node.start_mark.column + 2).rstrip()
        return len(self._text[:start].rstrip(" ")), end + len(comment), f"{comment}\n{block}"

    def _lines_at(self, mark: Any, lines: str) -> _Edit:
        """Insert lines above the line of `mark` and its leading comments, or at the end without a mark."""
        before = self._text.splitlines(keepends=True)
        if mark and mark.index < len(self._text):
            before = self._text[: mark.index].splitlines(keepends=True)
            while before[-1].startswith("#") or not before[-1].strip():
                before.pop()
        index = sum(map(len, before))
        return index, index, "\n" * bool(before and not before[-1].endswith(("\r", "\n"))) + lines

    def _block(self, column: int) -> str:
        dumped = (
            yaml.safe_dump([each], sort_keys=False, allow_unicode=True, width=math.inf)
            for each in self._added
        )
        return textwrap.indent("".join(dumped), " " * column)


def _is_flow(item: Item) -> bool:
    return bool(getattr(item.node, "flow_style", False))


def _dash_column(text: str, bugs: Item) -> int:
    lines = text.removeprefix("\ufeff").splitlines()[bugs.node.start_mark.line :]
    return next((line.index("-") for line in lines if re.match(r" *-(\s|$)", line)), 0)
