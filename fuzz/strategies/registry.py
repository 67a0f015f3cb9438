"""The tables of operator strategies, of fusions, and of large nodes."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from corpus.schema import NEWEST_OPSET
from fuzz.strategies.builder import Builder, Skip

Draw = Callable[[Builder, str], Any]


class Strategy(NamedTuple):
    """`draw(builder, name)` adds nodes. It needs the operators `ops`, and is chosen by its `weight`."""

    name: str
    ops: tuple[str, ...]
    draw: Draw
    weight: int
    nodes: int = 0  # of a whole layer, which has more than a case usually may
    until: int = NEWEST_OPSET


STRATEGIES: dict[str, Strategy] = {}
FUSIONS: dict[str, Strategy] = {}
LOW_BIT_FUSIONS: dict[str, Strategy] = {}
LARGE: dict[str, Strategy] = {}


def strategy(*ops: str, weight: int = 2, table: dict[str, Strategy] = STRATEGIES) -> Callable[[Draw], Draw]:
    """Register the way to draw a node of these operators. One with many variants deserves more weight."""

    def register(draw: Draw) -> Draw:
        table.update({op: Strategy(op, (op,), draw, weight) for op in ops})
        return draw

    return register


def weighted(table: dict[str, Strategy], usable: Callable[[str], Any]) -> list[Strategy]:
    """The strategies whose operators are all usable, each repeated by its weight."""
    found = [each for _, each in sorted(table.items()) if all(map(usable, each.ops))]
    return [each for each in found for _ in range(each.weight)]


def grow(g: Builder, swarm: Sequence[Strategy]) -> bool:
    """Adds one operator or fusion, in up to three attempts. The last uses new operands with plain values."""
    chosen = g.pick(swarm)
    for tame in (False, False, True):
        g.tame = tame
        try:
            with g.attempt():
                chosen.draw(g, chosen.name)
            return True
        except Skip:
            continue
        finally:
            g.tame = False
    return False
