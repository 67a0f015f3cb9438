"""PyTorch's own words for what it does not do, as regular expressions."""

from dataclasses import replace

from corpus.failure import Failure

# A type that has no kernel, or an input that a function rejects by design.
EAGER = (
    r"not implemented for '",
    r"Expected reduction dim -?\d+ to have non-zero size",
    r"Expected non-zero, positive output size",
    r"Expected more than 1 (value per channel|spatial element)",
    r"Expected .* (non-zero|non-empty|positive) (size|dimensions|spatial dimensions)",
)

# Tracing, for `torch.compile` and `torch.export`: sizes that depend on data, and ranges that do not hold.
TRACING = (
    r"^Unsupported: ",
    r"GuardOnDataDependentSymNode|Could not (guard on|extract specialized integer from) data-dependent",
    r"Constraints violated",
)


def our_range(failure: Failure) -> Failure:
    """The translation declares every size between two that work. Where that is too much, it is no gap."""
    return replace(failure, stage="translate") if "Constraints violated" in failure.message else failure
