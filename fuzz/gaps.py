"""Learn what a compiler refuses, so that the rest of each case can still be tested."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from corpus.graph import Node
from corpus.pattern import Condition
from corpus.schema import schema
from fuzz.traits import constant_names, traits
from oracles.evaluate import Trace

Form = frozenset[Condition]
_REMEMBERED = 400  # forms for each operator, which keeps memory flat


@lru_cache(maxsize=1)  # asked before a case runs, and again after
def forms(source: Trace) -> dict[Node, Form]:
    """All that a refusal of each node could be about."""
    graph, scope = source.graph, source.values[0]
    constants, found = constant_names(graph), {}
    for node in graph.nodes:
        if node.op != "Constant" and (spec := schema(node.op, graph.opset)):
            own = {(f"type {i}", scope[name].dtype.str) for i, name in enumerate(node.inputs[:3]) if name}
            own |= {(f"fed {i}", "") for i, name in enumerate(node.inputs) if name and name not in constants}
            own |= {("result", scope[name].dtype.str) for name in node.outputs[:1] if name}
            own |= {("rank", str(scope[name].rank)) for name in node.inputs[:1] if name}
            found[node] = traits(source, node, constants, values=False) | own | {("since", str(spec.since))}
    return found


@dataclass
class _Rule:
    """Nodes that have all of `form` are taken to be refused."""

    form: int
    key: str
    uses: int = 0

    def covers(self, form: int) -> bool:
        return self.form & form == self.form


class Gaps:
    """A rule is what some refused nodes have in common, as long as no node that ran has it all.

    Such a guess can be too broad, so a thinning share of the nodes that a rule covers is let through, and
    one that runs has the operator's rules made anew.
    """

    def __init__(self) -> None:
        self._ran: dict[str, set[int]] = defaultdict(set)
        self._refused: dict[str, dict[int, str]] = defaultdict(dict)
        self._rules: dict[str, list[_Rule]] = defaultdict(list)
        self._bits: dict[Condition, int] = {}

    def _mask(self, form: Form) -> int:
        """Forms are kept as bits: as sets, they grow by over 10 MB a minute."""
        return sum(1 << self._bits.setdefault(each, len(self._bits)) for each in form)

    def has_run(self, op: str, form: Form) -> bool:
        return self._mask(form) in self._ran[op]

    def ran(self, op: str, form: Form) -> None:
        mask = self._mask(form)
        contradicts = any(rule.covers(mask) for rule in self._rules[op])
        if contradicts or len(self._ran[op]) < _REMEMBERED:
            self._ran[op].add(mask)
        if contradicts:
            self._rules[op] = []
            for refused, key in self._refused[op].items():
                self._generalize(op, refused, key)

    def refused(self, op: str, form: Form, key: str) -> None:
        """`key` names the gap. Refusals under different keys are never merged."""
        if len(self._refused[op]) < _REMEMBERED:
            self._refused[op][self._mask(form)] = key
        self._generalize(op, self._mask(form), key)

    def _generalize(self, op: str, form: int, key: str) -> None:
        def unrefuted(guess: int) -> bool:
            return not any(guess & each == guess for each in self._ran[op])

        for rule in self._rules[op]:
            if rule.key == key and unrefuted(rule.form & form):
                rule.form &= form
                return
        if unrefuted(form) and len(self._rules[op]) < _REMEMBERED:
            self._rules[op].append(_Rule(form, key))

    def covering(self, op: str, form: Form) -> str | None:
        """The key of the gap that this node should be cut for, if any."""
        mask = self._mask(form)
        for rule in self._rules[op]:
            if rule.covers(mask):
                if mask in self._refused[op]:
                    return rule.key
                rule.uses += 1
                return None if rule.uses % 16 == 0 or rule.uses in (2, 4, 8) else rule.key
        return None
