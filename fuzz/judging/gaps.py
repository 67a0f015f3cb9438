"""Learn what a compiler refuses, so that the rest of each case can still be tested."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from corpus.graph import Node
from fuzz.grouping.conditions import conditions_at, nodes_in
from oracles.evaluate import Trace

Profile = frozenset[object]
_REMEMBERED = 400  # profiles for each operator, which keeps memory flat


@lru_cache(maxsize=1)  # it is asked before a case runs, and again after
def profiles(trace: Trace) -> dict[Node, Profile]:
    """For each node, all that a refusal of it could be about."""
    scope, found = trace.values[0], {}
    for node, at in nodes_in(trace).items():
        facts: set[object] = {*conditions_at(at, "", scan_data=False), ("since", at.spec.since)}
        facts.update(("type", each.position, each.values[0].dtype) for each in at.inputs if each.position < 3)
        facts.update(("fed", each.position) for each in at.inputs if each.tensor not in at.constants)
        facts.update(("result", scope[name].dtype) for name in node.outputs[:1] if name)
        facts.update(("rank", scope[name].rank) for name in node.inputs[:1] if name)
        found[node] = frozenset(facts)
    return found


@dataclass
class _Rule:
    """Nodes that have all of `profile` are taken to be refused."""

    profile: int
    key: str
    uses: int = 0

    def covers(self, profile: int) -> bool:
        return self.profile & profile == self.profile


class Gaps:
    """Guesses which nodes a compiler will refuse.

    A rule is what some refused nodes have in common, provided that no node that ran has all of it. Such a
    guess can be too broad, so some of the nodes that a rule covers are still tried. If one of them runs, the
    rules of its operator are made anew.
    """

    def __init__(self) -> None:
        self._ran: dict[str, set[int]] = defaultdict(set)
        self._refused: dict[str, dict[int, str]] = defaultdict(dict)
        self._rules: dict[str, list[_Rule]] = defaultdict(list)
        self._bits: dict[object, int] = {}

    def _mask(self, profile: Profile) -> int:
        """Profiles are kept as bits: as sets, they grow by over 10 MB a minute."""
        return sum(1 << self._bits.setdefault(each, len(self._bits)) for each in profile)

    def has_run(self, op: str, profile: Profile) -> bool:
        return self._mask(profile) in self._ran[op]

    def ran(self, op: str, profile: Profile) -> None:
        mask = self._mask(profile)
        contradicts = any(rule.covers(mask) for rule in self._rules[op])
        if contradicts or len(self._ran[op]) < _REMEMBERED:
            self._ran[op].add(mask)
        if contradicts:
            self._rules[op] = []
            for refused, key in self._refused[op].items():
                self._generalize(op, refused, key)

    def refused(self, op: str, profile: Profile, key: str) -> None:
        """`key` names the gap. Refusals under different keys are never merged."""
        if len(self._refused[op]) < _REMEMBERED:
            self._refused[op][self._mask(profile)] = key
        self._generalize(op, self._mask(profile), key)

    def _generalize(self, op: str, profile: int, key: str) -> None:
        def unrefuted(guess: int) -> bool:
            return not any(guess & each == guess for each in self._ran[op])

        for rule in self._rules[op]:
            if rule.key == key and unrefuted(rule.profile & profile):
                rule.profile &= profile
                return
        if unrefuted(profile) and len(self._rules[op]) < _REMEMBERED:
            self._rules[op].append(_Rule(profile, key))

    def covering(self, op: str, profile: Profile) -> str | None:
        """The key of the gap that this node should be cut for, if any."""
        mask = self._mask(profile)
        for rule in self._rules[op]:
            if rule.covers(mask):
                if mask in self._refused[op]:
                    return rule.key
                rule.uses += 1
                return None if rule.uses % 16 == 0 or rule.uses in (2, 4, 8) else rule.key
        return None
