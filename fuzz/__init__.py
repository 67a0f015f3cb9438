"""A differential fuzzer for ML compilers. These names and `fuzz.strategies.cases` are its public surface."""

from backends.protocol import Backend, Unsupported
from corpus.case import Case
from fuzz import strategies
from fuzz.testing import assert_correct

__all__ = ["Backend", "Case", "Unsupported", "assert_correct", "strategies"]
