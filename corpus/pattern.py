"""A bug's pattern: its backend, its operators and their edges, and the conditions that it needs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from itertools import pairwise
from typing import Any, NamedTuple, Self

from corpus.program import ONNX

_LABEL = re.compile(r"[\w.]+(#\d+)?")


def op_of(label: str) -> str:
    """A label names one node of a pattern. The second node of an operator has the label `Op#2`."""
    return label.partition("#")[0]


class Condition(NamedTuple):
    """In a file, `Pad.mode: wrap` is a condition on one node, and `dtype: integer` is one on the whole case.

    `label` is empty for the second sort.
    """

    name: str
    value: str
    label: str = ""

    @classmethod
    def parse(cls, key: str, value: object) -> Self:
        label, _, name = key.rpartition(".")
        return cls(name, str(value), label)

    @property
    def key(self) -> str:
        return f"{self.label}.{self.name}" if self.label else self.name


@dataclass(frozen=True)
class Pattern:
    backend: str
    labels: frozenset[str]
    edges: frozenset[tuple[str, str]]
    conditions: frozenset[Condition]
    language: str = ONNX

    @cached_property
    def ops(self) -> frozenset[str]:
        return frozenset(map(op_of, self.labels))

    @cached_property
    def config(self) -> str | None:
        """The configuration that the failure needs, if it needs one."""
        return next((each.value for each in self.conditions if each.name == "config"), None)

    @cached_property
    def graph(self) -> str:
        """Chains such as `Div -> Mul, Identity -> Mul`, in one order whatever the model's was."""
        left, chains = sorted(self.edges), []
        while left:
            first = next((edge for edge in left if all(edge[0] != to for _, to in left)), left[0])
            chain = [first[0]]
            while edge := next((edge for edge in left if edge[0] == chain[-1]), None):
                left.remove(edge)
                chain.append(edge[1])
            chains.append(" -> ".join(chain))
        return ", ".join(chains + sorted(self.labels.difference(*self.edges)))

    @cached_property
    def when(self) -> list[tuple[str, str]]:
        return sorted((each.key, each.value) for each in self.conditions)

    @cached_property
    def id(self) -> str:
        """The name of a known bug whose entry gives none."""
        digest = sha256(repr((self.graph, self.when)).encode()).hexdigest()[:6]
        words = [self.backend, *list(dict.fromkeys(re.findall(r"[A-Za-z]\w*", self.graph)))[:3], digest]
        return re.sub(r"[^a-z0-9-]+", "-", "-".join(words).lower())

    def to_dict(self) -> dict[str, Any]:
        when: dict[str, list[str]] = {}
        for key, value in self.when:
            when.setdefault(key, []).append(value)
        short = {key: values if len(values) > 1 else values[0] for key, values in when.items()}
        language = {} if self.language == ONNX else {"language": self.language}
        return {"backend": self.backend, **language, "graph": self.graph, "when": short}

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        """Raises ValueError, with the cause, for what a person may have mistyped."""
        chains = [[label.strip() for label in chain.split("->")] for chain in fields["graph"].split(",")]
        labels = frozenset(label for chain in chains for label in chain)
        if not all(map(_LABEL.fullmatch, labels)):
            raise ValueError(
                f"the graph {fields['graph']!r} is not of the form 'Pad -> MaxPool, Add -> MaxPool'"
            )
        conditions = frozenset(
            Condition.parse(key, value)
            for key, values in (fields.get("when") or {}).items()
            for value in (values if isinstance(values, list) else [values])
        )
        for each in conditions:
            if each.label and each.label not in labels:
                raise ValueError(f"the condition {each.key} is on a node that the graph does not have")
        edges = frozenset(edge for chain in chains for edge in pairwise(chain))
        return cls(fields["backend"], labels, edges, conditions, fields.get("language", ONNX))
