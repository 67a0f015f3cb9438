"""When two failures are the same bug. Triage, the store, merging and the known bugs all ask `Bug.covers`.

A second report of one bug costs a reader a minute, while one report for two bugs loses a bug. So failures
that are merely alike stay apart, and are linked as related.
"""

import re
from dataclasses import dataclass, replace
from typing import Self

from corpus.failure import WRONG, Failure
from corpus.finding import Finding
from corpus.operators import IDLE
from corpus.pattern import Pattern, op_of
from corpus.program import PYTORCH
from fuzz.grouping.causes import FLAKY_CRASH, OF_ANY_FORM, SKIPPED_INPUT, UNNAMED_INPUT
from fuzz.grouping.forms import Form
from fuzz.grouping.sites import SIGNAL, is_detailed, names_kernel

_DYNAMIC = "dynamic dimension"  # a feature that often only keeps a compiler from folding the node


@dataclass(frozen=True)
class Bug(Form):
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
        has_its_words = self.names_cause and self.site[:3] == other.site[:3]
        if other.rough and has_its_words and is_detailed(self.site.symptom):
            return True
        if other.rough and not self.rough:
            if self._explains_the_flaky_crash(other):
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
        # A kernel raises the same error during the import, if that folds constants.
        if stages_differ:
            may_fold = any(each.value == "constant" for each in self._conditions | other._conditions)
            return has_its_words and (may_fold or bool(self._conditions)) and self._lies_within(other)
        if has_its_words and self._has_the_error_of(other):
            return True
        if not self._has_the_site_of(other):
            return False
        return self.needs == other.needs or bool(self.needs and self.needs < other.needs)

    def _explains_the_flaky_crash(self, other: "Bug") -> bool:
        """A kernel that gets sizes wrong may also write out of bounds, which crashes only at times."""
        if self.pattern.backend != other.pattern.backend:
            return False
        if other.cause == FLAKY_CRASH:
            return (
                self.signature == WRONG and self._ops == other._ops and self._conditions <= other._conditions
            )
        return self.cause == other.cause and self.cause in OF_ANY_FORM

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
        if self._skips_an_input and other._skips_an_input and is_detailed(self.site.symptom):
            return True
        if self._features == other._features and self._fails_in_a_kernel_of(other):
            return True
        if self._families < other._families and other._features <= self._features:
            return True
        return self._families == other._families and self._features | {_DYNAMIC} == other._features

    def _fails_in_a_kernel_of(self, other: "Bug") -> bool:
        """Whether the error names an operator that both have, and no other node may have misled that one."""

        def producers(bug: Bug, op: str) -> set[str]:
            return {op_of(first) for first, second in bug.pattern.edges if op_of(second) == op} - {*IDLE}

        named = (op for op in self._ops & other._ops if names_kernel(self.signature, op))
        return any(producers(self, op) <= producers(other, op) for op in named)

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

    @property
    def _skips_an_input(self) -> bool:
        return self.cause == SKIPPED_INPUT or UNNAMED_INPUT in self._features


def broadest_first(bug: Bug) -> tuple[object, ...]:
    """A sort key that puts each bug before those that it covers."""
    return bug.rough, len(bug.site.subjects), len(bug.needs), not bug.blame, bug.id
