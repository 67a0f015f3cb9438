"""Describe a failure by its pattern, and decide when two failures are the same bug."""

from fuzz.grouping import case_conditions, node_conditions  # noqa: F401  (they register their conditions)
