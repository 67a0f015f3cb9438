"""A trait, with the edits that put it to the test."""

from collections.abc import Iterable
from dataclasses import dataclass

from fuzz.graphs.cut import Draft


@dataclass(frozen=True)
class Trait:
    """The failure needs the trait if one of its `cures` passes.

    A wrong result may go away by luck when values change. So if there are `controls`, which are other cases
    with the trait, one of them must still fail. `counterexamples` are further cases without the trait, and
    none of them may fail. If the trait is only a way to spell the model, its cures must leave the result as
    it is. A trait has a `cause` unless it is so common that two bugs of one operator may both need it.
    """

    phrase: str  # for a title; empty if it would not help there
    unless: str  # completes "It passes if"
    cures: Iterable[Draft]
    controls: Iterable[Draft] | None = None
    counterexamples: Iterable[Draft] = ()
    cause: str = ""
    is_spelling: bool = False
    is_rare: bool = False  # few real models have it, so a finding that needs it is less severe
