"""Lay out the boxes and arrows of a graph's picture, in which data flows from top to bottom."""

import textwrap
from dataclasses import dataclass, field
from itertools import pairwise

from corpus.finding import Finding
from corpus.graph import Graph, Node, TensorType
from reports import wording
from reports.rendering import one_line

_MOST_NODES, _MOST_LINES, _MOST_LETTERS = 16, 10, 42
_LETTER, _LINE, _PADDING, _GAP = 7.3, 16, 8, 26  # pixels, for a monospace font of 12


@dataclass(eq=False)
class Box:
    """`role` is input, node, culprit or output. A box without text only keeps room for an arrow to pass.

    Each of `parents` comes with the place where its arrow ends, in pixels from the box's centre.
    """

    role: str
    lines: list[str]
    parents: list[tuple["Box", float]] = field(default_factory=list)
    x: float = 0  # the box's centre
    y: float = 0  # the box's top edge

    @property
    def width(self) -> int:
        return round(_LETTER * max(map(len, self.lines), default=0)) + 2 * _PADDING

    @property
    def height(self) -> int:
        return _LINE * len(self.lines) + _PADDING


@dataclass
class Drawing:
    """`arrows` are SVG paths. `omitted` counts the nodes too far from the culprit to be drawn."""

    boxes: list[Box]
    arrows: list[tuple[str, bool]]
    width: int
    height: int
    omitted: int


def _box(role: str, lines: list[str]) -> Box:
    """A long line is wrapped, since one that is cut could read as another number."""
    wrapped = [part for line in lines for part in textwrap.wrap(one_line(line), _MOST_LETTERS)]
    return Box(role, wrapped if len(wrapped) <= _MOST_LINES else [*wrapped[: _MOST_LINES - 1], "..."])


def _body(body: Graph) -> str:
    if operators := body.operators():
        return " ".join(operators)
    constants = {*body.constants, *body.producers()}
    return f"returns {', '.join('a constant' if name in constants else name for name in body.outputs)}"


def _lines(node: Node, graph: Graph) -> list[str]:
    """The call, with every operand in its place. Constants are written below it, and get no box."""
    operands = ", ".join(name or '""' for name in node.inputs)
    attributes = [
        f"{key}: {_body(value)}" if isinstance(value, Graph) else f"{key}={wording.attribute(key, value)}"
        for key, value in node.attrs.items()
    ]
    constants = [name for name in dict.fromkeys(node.inputs) if name in graph.constants]
    values = [f"{name} = {wording.brief(graph.constants[name])}" for name in constants]
    results = ", ".join(name or "_" for name in node.outputs)
    return [f"{node.operator}({operands})", *attributes, *values, f"\u2192 {results}"]


def _ports(node: Node, box: Box) -> list[float]:
    """For each tensor that the node reads: above its name in the call, or else in order across the box."""
    call, count = box.lines[0], len(node.reads)
    if not call.endswith(")") or node.subgraphs:
        return [(box.width - _PADDING) * ((index + 0.5) / count - 0.5) for index in range(count)]
    ports, start = [], len(node.operator) + 1
    for name in node.inputs:
        ports += [_LETTER * (start + len(name) / 2 - len(call) / 2)] * bool(name)
        start += len(name or '""') + 2
    return ports


def _rows(finding: Finding, first: int) -> list[list[Box]]:
    """Put each box below all its parents. An arrow that skips rows goes through an empty box in each."""
    graph, nodes = finding.case.graph, finding.case.graph.nodes[first : first + _MOST_NODES]
    rows: list[list[Box]] = [[] for _ in range(len(nodes) + 2)]
    places: dict[str, dict[int, Box]] = {}  # for each tensor, the box that has it in each row

    def label(name: str) -> str:
        kind = TensorType.of(graph.constants[name]) if name in graph.constants else finding.types.get(name)
        return f"{name}: {kind}" if kind else name

    def add(box: Box, reads: list[tuple[str, float]], writes: tuple[str, ...]) -> None:
        row = 1 + max((min(places[name]) for name, _ in reads if name in places), default=0)
        for name, port in reads:
            if name not in places:
                places[name] = {row - 1: _box("input", [label(name)])}
                rows[row - 1].append(places[name][row - 1])
            for passed in range(max(places[name]) + 1, row):
                places[name][passed] = Box("", [], [(places[name][passed - 1], 0)])
                rows[passed].append(places[name][passed])
            box.parents.append((places[name][row - 1], port))
        rows[row].append(box)
        places.update({name: {row: box} for name in writes})

    for index, node in enumerate(nodes, first):
        box = _box("culprit" if index == finding.culprit else "node", _lines(node, graph))
        reads = [each for each in zip(node.reads, _ports(node, box)) if each[0] not in graph.constants]
        add(box, reads, node.outputs)
    for name in [name for name in graph.outputs if name in places][:_MOST_NODES]:
        add(_box("output", [label(name)]), [(name, 0)], ())
    return [row for row in rows if row]


def _arrow(parent: Box, target: Box, port: float) -> tuple[str, bool]:
    """The SVG path from one box to another, and whether it ends in an arrowhead."""
    top, bottom, end = parent.y + parent.height, target.y, target.x + port
    bend = bottom - _GAP
    curve = f"C{parent.x:.0f} {bend + 14} {end:.0f} {bottom - 18} {end:.0f} {bottom}"
    path = f"M{parent.x:.0f} {top}V{bend}{curve}"
    return (path, True) if target.lines else (f"{path}v{_PADDING}", False)


def _order(rows: list[list[Box]]) -> None:
    """From the bottom up, each box goes where its first reader wants it, so that few arrows cross."""
    for row, below in reversed(list(pairwise(rows))):
        wanted = [parent for box in below for parent, _ in box.parents]
        row.sort(key=[*wanted, *row].index)


def draw(finding: Finding) -> Drawing:
    count = len(finding.case.graph.nodes)
    rows = _rows(finding, max(0, min(finding.culprit - _MOST_NODES + 4, count - _MOST_NODES)))
    _order(rows)
    widths = [sum(box.width + _PADDING for box in row) for row in rows]
    width, y = max(widths, default=0), 2
    for row, taken in zip(rows, widths):
        x = (width - taken + _PADDING) / 2
        for box in row:
            box.x, box.y = round(x + box.width / 2), y
            x += box.width + _PADDING
        y += max(box.height for box in row) + _GAP
    boxes = [box for row in rows for box in row]
    arrows = [_arrow(parent, box, port) for box in boxes for parent, port in box.parents]
    visible, omitted = [box for box in boxes if box.lines], max(0, count - _MOST_NODES)
    return Drawing(visible, arrows, width, y - _GAP + 2, omitted)
