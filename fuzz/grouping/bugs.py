"""When two failures are the same bug. Triage, the store, merging and the known bugs all ask `Bug.covers`.

A second report of one bug costs a reader a minute, while one report for two bugs loses a bug. So failures
that are merely alike stay apart, and are linked as related.
"""

import re
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from typing import Self

from corpus.failure import WRONG, Failure
from corpus.finding import Finding
from corpus.pattern import Condition, Pattern, op_of
from corpus.program import PYTORCH
from fuzz.grouping.causes import (
    DAMAGED_PROCESS,
    ENLARGING,
    IGNORED,
    LARGE_VALUES,
    OF_ANY_FORM,
    OF_ANY_OPERATOR,
    OF_ANY_READER,
    SATURATION,
    SHARED_CODE,
    SPELLINGS,
    TYPE_OF,
    UNCHANGED_SIZE,
)
from fuzz.grouping.sites import EMPTY, SIGNAL, Clues, is_detailed

_DYNAMIC = "dynamic dimension"  # a feature that often only keeps a compiler from folding the node
_HUGE = Condition("values", "huge")
# The end of a cause that only says which operand it showed in, as in "ignored transA" or "enlarging Mul".
_FOR_ONE_OPERAND = re.compile(rf"(?<=[a-z])[AB]$|(?<=^{ENLARGING}).*")
_ALIKE = 0.6  # the share of their words that two wordings of one complaint have in common


@dataclass(frozen=True)
class Bug(Clues):
    """A failure, as it is compared with others."""

    @classmethod
    def seen(cls, pattern: Pattern, failure: Failure, blame: str | None = None, rough: bool = False) -> Self:
        signal = SIGNAL.search(failure.message)
        place = signal[0] if signal else re.sub(r":\d+,", "", failure.place)
        return cls(pattern, failure.signature, failure.stage, blame, place or None, rough)

    @classmethod
    def of(cls, finding: Finding) -> Self:
        form = finding.identity
        seen = cls.seen(form.pattern, form.failure, form.blame, not form.minimized)
        return replace(seen, cause=form.cause or None)

    def covers(self, other: "Bug") -> bool:
        """Whether `other` is this bug: it has the same site, and needs all that this one needs.

        A bug without conditions covers only another without any, or it would hide its whole operator.
        A rough bug is covered by any that its case could still be minimized to.
        """
        if self.pattern.language != other.pattern.language:
            return False
        if self.mechanism and (self.pattern.backend, self.mechanism) == (
            other.pattern.backend,
            other.mechanism,
        ):
            return True
        if other.rough and not self.rough:
            if self.names_cause and is_detailed(self.site.symptom) and self.site[:3] == other.site[:3]:
                return True
            return self._fails_alike_within(other) and self.needs <= other._conditions
        if self.shares_cause(other):
            return True
        if self.rough and other.rough and self.signature == "crash":  # none of their conditions was proved
            return self._fails_alike_within(other)
        origins = ((each.stage, each._pass, each.place) for each in (self, other))
        stages_differ, *differ = (a and b and a != b for a, b in zip(*origins))
        if any(differ) or self.rough != other.rough:
            return False
        has_its_words = self.names_cause and self.site[:3] == other.site[:3]
        # A kernel raises the same error during the import, if that folds constants.
        if stages_differ:
            may_fold = any(each.value == "constant" for each in self._conditions | other._conditions)
            return has_its_words and (may_fold or bool(self._conditions)) and self._lies_within(other)
        if has_its_words and self._has_the_error_of(other):
            return True
        if not self._has_the_site_of(other):
            return False
        return self.needs == other.needs or bool(self.needs and self.needs < other.needs)

    def _fails_alike_within(self, other: "Bug") -> bool:
        """Whether `other` has the same backend, symptom and configuration, and all of these operators."""
        return self.site[:3] == other.site[:3] and self._families <= other._families

    def _crashes_within(self, other: "Bug") -> bool:
        """Whether all that sets the other crash apart has no bearing on a memory fault.

        That is so for nodes which are not connected to the rest, and only shift what is allocated where.
        It is also so for an edge that a fusion of many nodes does not check.
        """
        if self._is_scattered or not self._fails_alike_within(other):
            return False
        is_alike = (self._labels, self.needs, self._origin) == (other._labels, other.needs, other._origin)
        has_further_edges = len(self._labels) > 1 and self.pattern.edges < other.pattern.edges
        return other._is_scattered or (is_alike and has_further_edges)

    def _has_the_site_of(self, other: "Bug") -> bool:
        """A site names a family or an operator, depending on the conditions. Either will do."""
        if self.names_cause or other.names_cause or self.pattern.language == PYTORCH:
            return self.site == other.site
        return self.site == other.site or self._wordless_site(op_of) == other._wordless_site(op_of)

    def _lies_within(self, other: "Bug") -> bool:
        return self._families <= other._families and self._conditions <= other._conditions

    def _has_the_error_of(self, other: "Bug") -> bool:
        """Whether the same words come from the same code, although the two sites differ."""
        if self.pattern.language == PYTORCH:
            return bool(self.blame and self.site.subjects) and self.site.subjects <= other.site.subjects
        if self.blame:
            is_its_own = bool(other.blame) and is_detailed(self.site.symptom)
            return is_its_own or self.site.subjects <= other.site.subjects
        if self._conditions and self._lies_within(other):
            return True
        if self._families < other._families and other._features <= self._features:
            return True
        return self._families == other._families and self._features | {_DYNAMIC} == other._features

    def shares_cause(self, other: "Bug") -> bool:
        """Whether the two fail for the same cause, whatever the symptoms.

        An error never stands for a crash or a wrong result, which would be news to whoever accepted it.
        """
        if self.cause == other.cause == DAMAGED_PROCESS:
            return self.pattern.backend == other.pattern.backend
        settings = [(each.site.backend, each.site.config) for each in (self, other)]
        if settings[0] != settings[1] or self.rough or other.rough or self.pattern.language == PYTORCH:
            return False
        if self.signature == "crash" and self._crashes_within(other):
            return True
        shared = self._causes & other._causes
        # Quantized operators end in one conversion, which only some passes let overflow.
        if SATURATION in shared and len(self._labels) == len(other._labels) == 1:
            return self._firm <= other._firm
        if self._pass != other._pass or (self.names_cause and not other.names_cause):
            return False
        if any(each in OF_ANY_FORM or each.startswith(SHARED_CODE) for each in shared):
            return True
        if self._families != other._families:
            return any(self._is_in_shared_code(cause, other) for cause in shared)
        if shared or self.id == other.cause:
            firm = self._firm - ({_HUGE[:2]} if LARGE_VALUES in shared else set())
            return firm <= other._firm or any(each.startswith(IGNORED) for each in shared)
        return EMPTY in other.pattern.conditions and self._has_the_empty_form(other)

    def _has_the_empty_form(self, other: "Bug") -> bool:
        """Whether `other`, which needs an empty tensor for the same operators, is a form of this bug."""
        if EMPTY not in self.pattern.conditions:
            is_alike = self.signature == other.signature and self._ops == other._ops
            return is_alike and any(each.label for each in self.needs) and self.needs | {EMPTY} == other.needs
        # Code that does not expect an empty tensor trips over it wherever the sizes happen to lead.
        if other.names_cause:
            return (self.names_cause or self.signature == WRONG) and self._firm <= other._firm
        return (self.signature, self.place) == (other.signature, other.place) and self._ops == other._ops

    def _is_in_shared_code(self, cause: str, other: "Bug") -> bool:
        """Whether a cause that two operators have in common points to one piece of the compiler."""
        if cause.startswith(OF_ANY_READER):
            return not self.blame and (self.names_cause or cause.startswith(TYPE_OF))
        likeness = SequenceMatcher(None, self.site.symptom.split(), other.site.symptom.split()).ratio()
        is_alike = self.names_cause and self.stage == other.stage and likeness >= _ALIKE
        return is_alike and cause.startswith(OF_ANY_OPERATOR)

    def may_become(self, other: "Bug") -> bool:
        """Whether this bug's example might give `other` if it were minimized again.

        That may turn an error into another, or into a wrong result, but it changes no other symptom.
        """
        if self.signature == other.signature:
            return self.is_related(other)
        return self.names_cause and other.signature != "crash" and self._families == other._families

    def is_related(self, other: "Bug") -> bool:
        """Whether a reader should look at both, since they may have one cause after all."""
        unexplained = [self.rough, other.rough]
        one_symptom = self.signature == other.signature and (
            all(unexplained)
            or (any(unexplained) and self.signature == "crash")
            or (len(self.needs) > 1 and self.needs == other.needs)
        )
        return self.pattern.backend == other.pattern.backend and bool(
            one_symptom
            or (self.blame and self._origin[1] == other._origin[1] and self._families & other._families)
            or (self.names_cause and self.site.symptom == other.site.symptom)
            or self._families <= other._families
            or other._families <= self._families
            or self._features & other._features
        )

    @cached_property
    def _ops(self) -> frozenset[str]:
        return frozenset(map(op_of, self._labels))

    @cached_property
    def _is_scattered(self) -> bool:
        """Whether some of its nodes have no path of edges between them."""
        reached = {min(self._labels)}
        for _ in self.pattern.edges:
            reached.update(*[edge for edge in self.pattern.edges if reached.intersection(edge)])
        return not self._labels <= reached

    @cached_property
    def _pass(self) -> str | None:
        """One rule may be registered for several operators, under names that end in theirs."""
        _, name, _ = self._origin
        if name and len(self._ops) == 1:
            return name.removesuffix(min(self._ops)) or name
        return name

    @cached_property
    def _causes(self) -> frozenset[str]:
        """Its cause, and the conditions that are causes by themselves."""
        causes = {_FOR_ONE_OPERAND.sub("", self.cause or ""), *self._features.intersection(SPELLINGS)}
        for each in self.pattern.conditions:
            if each.name == "Constant":
                causes.add(each.value)
            elif each == _HUGE:
                causes.add(LARGE_VALUES)
            elif each.value == "unchanged":
                causes.add(UNCHANGED_SIZE)
            elif each.value == "negative" and self.blame and len(self._ops) > 1:  # a fusion checks no sign
                causes.add(f"negative {each.label}")
        return frozenset(causes - {""})


def broadest_first(bug: Bug) -> tuple[object, ...]:
    """A sort key that puts each bug before those that it covers."""
    return bug.rough, len(bug.site.subjects), len(bug.needs), not bug.blame, bug.id
