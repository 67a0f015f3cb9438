"""Regular expressions for the errors by which PyTorch refuses a model, and the limits of its tracers."""

from collections.abc import Mapping
from dataclasses import replace

from backends.protocol import Unsupported
from corpus.case import Case
from corpus.failure import Failure
from corpus.graph import TensorType

# A type that has no kernel, or an input that a function rejects by design.
EAGER = (
    r"not implemented for '",
    r"Expected reduction dim -?\d+ to have non-zero size",
    r"Expected non-zero, positive output size",
    r"Expected more than 1 (value per channel|spatial element)",
    r"Expected .* (non-zero|non-empty|positive) (size|dimensions|spatial dimensions)",
    r"Input and output sizes should be greater than 0|Non-empty \dD data tensor expected",
)

# Tracing, for `torch.compile` and `torch.export`: sizes that depend on data, and ranges that do not hold.
TRACING = (
    r"^Unsupported: ",
    r"GuardOnDataDependentSymNode|Could not (guard on|extract specialized integer from) data-dependent",
    r"Constraints violated",
)


def our_range(failure: Failure) -> Failure:
    """Blames a violated range on our translation, which declares every size between two that work."""
    return replace(failure, stage="translate") if "Constraints violated" in failure.message else failure


def screen_traced(case: Case, types: Mapping[str, TensorType]) -> None:
    """A tracer fixes each tensor's rank, so it assumes that a size which depends on data is not 1."""
    squeezed = [node.inputs[0] for node in case.graph.nodes if node.op == "Squeeze"]
    sources = case.graph.ancestors([name for name in squeezed if 1 in (types[name].shape or ())])
    if any(node.op in ("Compress", "NonZero") for node in sources):
        raise Unsupported("a tracer does not squeeze an axis whose size depends on data")
