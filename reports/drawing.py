"""Lay out the boxes and arrows of a graph's picture, in which data flows from top to bottom."""

from dataclasses import dataclass, field
from statistics import fmean

from corpus.finding import Finding
from corpus.graph import Graph, Node, TensorType
from reports import wording
from reports.rendering import one_line

_MOST_NODES, _MOST_LINES, _MOST_LETTERS = 16, 6, 48
_LETTER, _LINE, _PADDING, _GAP = 7.3, 16, 8, 26  # pixels, for a monospace font of 12


@dataclass(eq=False)
class Box:
    """`role` is input, node, culprit or output. A box without text only keeps room for an arrow to pass."""

    role: str
    lines: list[str]
    parents: list["Box"] = field(default_factory=list)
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
    shown = lines if len(lines) <= _MOST_LINES else [*lines[: _MOST_LINES - 1], "..."]
    return Box(role, [wording.shortened(one_line(line), _MOST_LETTERS) for line in shown])


def _details(node: Node, graph: Graph) -> list[str]:
    """Constants are written into the node that reads them, which keeps the picture narrow."""
    lines = [
        f"{key}: {' '.join(value.operators()) or 'no nodes'}"
        if isinstance(value, Graph)
        else f"{key}={wording.attribute(key, value)}"
        for key, value in node.attrs.items()
    ]
    constants = [name for name in node.inputs if name in graph.constants]
    return lines + [f"{name} = {wording.brief(graph.constants[name])}" for name in constants]


def _rows(finding: Finding, first: int) -> list[list[Box]]:
    """Put each box below all its parents. An arrow that skips rows goes through an empty box in each."""
    graph, nodes = finding.case.graph, finding.case.graph.nodes[first : first + _MOST_NODES]
    rows: list[list[Box]] = [[] for _ in range(len(nodes) + 2)]
    places: dict[str, dict[int, Box]] = {}  # for each tensor, the box that has it in each row

    def label(name: str) -> str:
        kind = TensorType.of(graph.constants[name]) if name in graph.constants else finding.types.get(name)
        return f"{name}: {kind}" if kind else name

    def add(box: Box, reads: list[str], writes: tuple[str, ...]) -> None:
        row = 1 + max((min(places[name]) for name in reads if name in places), default=0)
        for name in dict.fromkeys(reads):
            if name not in places:
                places[name] = {row - 1: _box("input", [label(name)])}
                rows[row - 1].append(places[name][row - 1])
            for passed in range(max(places[name]) + 1, row):
                places[name][passed] = Box("", [], [places[name][passed - 1]])
                rows[passed].append(places[name][passed])
            box.parents.append(places[name][row - 1])
        rows[row].append(box)
        places.update({name: {row: box} for name in writes})

    for index, node in enumerate(nodes, first):
        box = _box("culprit" if index == finding.culprit else "node", [node.operator, *_details(node, graph)])
        add(box, [name for name in node.reads if name not in graph.constants], node.outputs)
    for name in [name for name in graph.outputs if name in places][:_MOST_NODES]:
        add(_box("output", [label(name)]), [name], ())
    return [row for row in rows if row]


def _arrow(parent: Box, target: Box) -> tuple[str, bool]:
    """The SVG path from one box to another, and whether it ends in an arrowhead."""
    top, bottom = parent.y + parent.height, target.y
    bend, reach = bottom - _GAP, target.width / 2 - _PADDING
    end = target.x + max(-reach, min(reach, (parent.x - target.x) / 4))
    curve = f"C{parent.x:.0f} {bend + 14} {end:.0f} {bottom - 18} {end:.0f} {bottom}"
    path = f"M{parent.x:.0f} {top}V{bend}{curve}"
    return (path, True) if target.lines else (f"{path}v{_PADDING}", False)


def draw(finding: Finding) -> Drawing:
    count = len(finding.case.graph.nodes)
    rows = _rows(finding, max(0, min(finding.culprit - _MOST_NODES + 4, count - _MOST_NODES)))
    widths = [sum(box.width + _PADDING for box in row) for row in rows]
    width, y = max(widths, default=0), 2
    for row, taken in zip(rows, widths):
        row.sort(key=lambda box: fmean([each.x for each in box.parents] or [width]))
        x = (width - taken + _PADDING) / 2
        for box in row:
            box.x, box.y = round(x + box.width / 2), y
            x += box.width + _PADDING
        y += max(box.height for box in row) + _GAP
    boxes = [box for row in rows for box in row]
    arrows = [_arrow(parent, box) for box in boxes for parent in box.parents]
    visible, omitted = [box for box in boxes if box.lines], max(0, count - _MOST_NODES)
    return Drawing(visible, arrows, width, y - _GAP + 2, omitted)
