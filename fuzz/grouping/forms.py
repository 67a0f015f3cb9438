"""When failures with different symptoms or operators are forms of one fault."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from corpus.failure import WRONG
from corpus.operators import DECOMPOSITIONS, FUSED_FORMS, TRIED_INSTEAD
from corpus.pattern import Condition, op_of
from corpus.program import PYTORCH
from fuzz.grouping.causes import (
    DAMAGED_PROCESS,
    EDGE_CASE,
    ENLARGING,
    IGNORED,
    LARGE_VALUES,
    OF_ANY_FORM,
    OF_ANY_OPERATOR,
    OF_ANY_READER,
    SATURATION,
    SHARED_CODE,
    SKIPPED_INPUT,
    SPELLINGS,
    TYPE_OF,
    UNCHANGED_SIZE,
)
from fuzz.grouping.sites import EMPTY, Clues, is_numeric_setting

_HUGE = Condition("values", "huge")
# The end of a cause that only says which operand it showed in, as in "ignored transA" or "enlarging Mul".
_FOR_ONE_OPERAND = re.compile(rf"(?<=[a-z])[AB]$|(?<=^{ENLARGING}).*")
_ALIKE = 0.6  # the share of their words that two wordings of one complaint have in common


@dataclass(frozen=True)
class Form(Clues):
    """A failure, as it is compared with those at other sites."""

    def shares_cause(self, other: "Form") -> bool:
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
        if self._needs_integers != other._needs_integers:
            shared -= {LARGE_VALUES}  # floats overflow, while integers wrap around or are rounded
        # Quantized operators end in one conversion, which only some passes let overflow.
        if SATURATION in shared and len(self._labels) == len(other._labels) == 1:
            return self._firm <= other._firm
        if self._pass != other._pass or (self.names_cause and not other.names_cause):
            return False
        if any(each in OF_ANY_FORM or each.startswith(SHARED_CODE) for each in shared):
            return True
        if self._families != other._families:
            return self._is_fused_from(other) or any(
                self._is_in_shared_code(cause, other) for cause in shared
            )
        if self._passes_with_the_operator_of(other):
            return False
        if self._has_the_setting_of(other):
            return True
        guessed = {each for each in shared if each.startswith(EDGE_CASE)}  # no trial proved these
        if guessed and other.names_cause and self._conditions <= other._conditions:
            return True
        if shared - guessed or self.id == other.cause:
            firm = self._firm - ({_HUGE[:2]} if LARGE_VALUES in shared else set())
            return firm <= other._firm or any(each.startswith(IGNORED) for each in shared)
        return EMPTY in other.pattern.conditions and self._has_the_empty_form(other)

    def _fails_alike_within(self, other: "Form") -> bool:
        """Whether `other` has the same backend, symptom and configuration, and all of these operators."""
        return self.site[:3] == other.site[:3] and self._families <= other._families

    def _crashes_within(self, other: "Form") -> bool:
        """Whether all that sets the other crash apart has no bearing on a memory fault.

        That is so for nodes which are not connected to the rest, and only shift what is allocated where.
        It is also so for an edge that a fusion of many nodes does not check, and for the nodes that compute
        a parameter which the kernel takes for a constant.
        """
        if self._is_scattered or not self._fails_alike_within(other):
            return False
        if other._is_scattered:
            return True
        if (self.needs, self._origin) != (other.needs, other._origin):
            return False
        if self._labels == other._labels:
            return len(self._labels) > 1 and self.pattern.edges < other.pattern.edges
        is_computed = any(each.value == "not constant" for each in self.needs)
        has_no_reader = self._labels.isdisjoint(first for first, _ in other.pattern.edges)
        return is_computed and has_no_reader

    def _passes_with_the_operator_of(self, other: "Form") -> bool:
        """A wrong ReduceLogSumExp would have been minimized to a ReduceSum if that had the same fault.

        That trial may have passed by luck, so a cause that both have counts for more.
        """
        if self.signature != WRONG or (self.cause and self.cause == other.cause):
            return False
        tried = {each for op in self._ops - other._ops for each in TRIED_INSTEAD.get(op, ())}
        return not tried.isdisjoint(other._ops - self._ops)

    def _has_the_setting_of(self, other: "Form") -> bool:
        """Whether `other` is an error of the same operator that needs the very same setting, and no more.

        Code that misreads its numbers goes on with wrong sizes, and trips wherever those happen to lead. A
        mode or an optional operand does not count, since it selects code that may have several faults.
        """
        if not other.names_cause or self.stage != other.stage or len(self._ops) > 1:
            return False
        is_alike = (self._ops, self._conditions) == (other._ops, other._conditions)
        has_own_cause = any(
            each.cause and not each.cause.startswith((EDGE_CASE, IGNORED)) for each in (self, other)
        )
        return is_alike and not has_own_cause and any(map(is_numeric_setting, self.pattern.conditions))

    def _has_the_empty_form(self, other: "Form") -> bool:
        """Whether `other`, which needs an empty tensor for the same operators, is a form of this bug."""
        if EMPTY not in self.pattern.conditions:
            is_alike = self.signature == other.signature and self._ops == other._ops
            return is_alike and any(each.label for each in self.needs) and self.needs | {EMPTY} == other.needs
        # Code that does not expect an empty tensor trips over it wherever the sizes happen to lead.
        if other.names_cause:
            return (self.names_cause or self.signature == WRONG) and self._firm <= other._firm
        return (self.signature, self.place) == (other.signature, other.place) and self._ops == other._ops

    def _is_in_shared_code(self, cause: str, other: "Form") -> bool:
        """Whether a cause that two operators have in common points to one piece of the compiler."""
        if cause.startswith(OF_ANY_READER):
            return not self.blame and (self.names_cause or cause.startswith(TYPE_OF))
        return self._has_much_the_error_of(other) and cause.startswith(OF_ANY_OPERATOR)

    def _has_much_the_error_of(self, other: "Form") -> bool:
        likeness = SequenceMatcher(None, self.site.symptom.split(), other.site.symptom.split()).ratio()
        return self.names_cause and self.stage == other.stage and likeness >= _ALIKE

    def _is_fused_from(self, other: "Form") -> bool:
        """Whether `other` spells out this one's operator, whose kernel it then meets after a fusion."""
        parts = DECOMPOSITIONS.get(FUSED_FORMS.get(min(self._ops), ""))
        is_fused = len(self._ops) == 1 and parts is not None and parts <= other._ops
        is_alike = other.cause in (None, self.cause) and self._features == other._features
        return is_fused and is_alike and self._firm <= other._firm and self._has_much_the_error_of(other)

    @cached_property
    def _ops(self) -> frozenset[str]:
        return frozenset(map(op_of, self._labels))

    @property
    def _needs_integers(self) -> bool:
        return any(each.value == "integer" for each in self.pattern.conditions)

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
            elif each.value == "non-finite":  # kernels of one family differ in what they do with a NaN
                causes.add(f"NaN in {sorted(self._ops)}")
            elif each == _HUGE:
                causes.add(LARGE_VALUES)
            elif each.value == "unchanged":
                causes.add(UNCHANGED_SIZE)
            elif each.value == "negative" and self.blame and len(self._ops) > 1:  # a fusion checks no sign
                causes.add(f"negative {each.label}")
        return frozenset(causes - {"", SKIPPED_INPUT})
