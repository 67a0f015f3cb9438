"""`conformance.html` and `conformance.csv`: for each operator and type, whether a compiler got it right."""

import csv
import io
import re
from collections.abc import Mapping
from typing import NamedTuple

from corpus.dtypes import ALL_DTYPES
from corpus.files import Files
from corpus.report import Report, Tally
from reports.rendering import one_line, printable, render

_OUTCOMES = ("right", "wrong", "refused")
_TYPES = [each.name for each in ALL_DTYPES]


class Cell(NamedTuple):
    """The numbers of cases. One wrong case makes the cell wrong."""

    right: int
    wrong: int
    refused: int

    @property
    def status(self) -> str:
        if self.wrong:
            return "wrong"
        return "partly refused" if self.right and self.refused else "right" if self.right else "refused"


class Table(NamedTuple):
    label: str
    version: str
    dtypes: list[str]
    rows: Mapping[str, Mapping[str, Cell]]


def _table(label: str, tally: Tally) -> Table:
    order = {name: index for index, name in enumerate(_TYPES)}
    dtypes = sorted(
        {name for row in tally.conformance.values() for name in row}, key=lambda e: order.get(e, 99)
    )
    rows = {
        op: {name: Cell(*(row[name].get(each, 0) for each in _OUTCOMES)) for name in dtypes if name in row}
        for op, row in sorted(tally.conformance.items(), key=lambda item: item[0].lower())
    }
    return Table(label, "" if tally.version == Tally().version else tally.version, dtypes, rows)


def _as_text(cell: object) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return re.sub(r"^(?=[=+@-])", "'", one_line(str(cell)))


def conformance_files(report: Report) -> Files:
    tables = [_table(label, tally) for label, tally in report.backends.items() if tally.conformance]
    if not tables:
        return {}
    writer = csv.writer(text := io.StringIO())
    writer.writerow(["backend", "version", "operator", "type", "status", *_OUTCOMES])
    for label, version, _, rows in tables:
        for op, row in rows.items():
            for dtype, cell in row.items():
                writer.writerow(map(_as_text, [label, version, op, dtype, cell.status, *cell]))
    page = render("page/conformance.html", report=report, tables=tables)
    return {"conformance.html": printable(page).encode(), "conformance.csv": text.getvalue().encode()}
