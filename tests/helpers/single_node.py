"""Run one node on the reference."""

import numpy as np

from corpus.graph import Node
from oracles.evaluate import apply
from oracles.value import Value


def run(op, *inputs, opset=21, outputs=1, **attrs):
    """An input is a Value, an array, or None if absent."""
    names = tuple("" if each is None else f"x{i}" for i, each in enumerate(inputs))
    scope = {name: x if isinstance(x, Value) else Value.of(x) for name, x in zip(names, inputs) if name}
    results = apply(Node.of(op, names, tuple(f"y{i}" for i in range(outputs)), attrs), scope, opset)
    return list(results.values()) if outputs > 1 else results["y0"]


def decided(value):
    """As nested lists, with None for an undecided element."""
    return np.where(value.undecided, None, value.data).tolist()
