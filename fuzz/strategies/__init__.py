"""Hypothesis strategies for ONNX graphs."""

from collections.abc import Iterable

from hypothesis.strategies import SearchStrategy

from corpus.case import Case
from fuzz.strategies.graphs import opsets, traces
from fuzz.strategies.options import MAX_NODES, Options

__all__ = ["cases"]


def cases(
    *,
    ops: Iterable[str] | None = None,
    exclude_ops: Iterable[str] = (),
    dtypes: Iterable[str] | None = None,
    opset: int | None = None,
    max_nodes: int = MAX_NODES,
) -> SearchStrategy[Case]:
    """Valid models with inputs and expected outputs. The arguments are the flags of `fuzz run`."""
    options = Options.checked(ops, exclude_ops, dtypes, opset, max_nodes)
    opsets(options)
    return traces(options).map(lambda drawn: drawn.case)
