"""When two failures are the same bug. Triage, the store, merging and the known bugs all ask `Bug.covers`.

A second report of one bug costs a reader a minute, while one report for two bugs loses a bug. So failures
that are merely alike stay apart, and are linked as related.
"""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from itertools import groupby
from typing import NamedTuple, Self

from corpus.failure import WORDLESS, WRONG, Failure
from corpus.finding import Finding
from corpus.microsoft import MICROSOFT
from corpus.operators import BROADCASTING, EDIT_SEQUENCES, FAMILIES, IDLE, ON_SEQUENCES, VARIADIC
from corpus.pattern import Condition, Pattern, op_of
from corpus.program import PYTORCH
from fuzz.grouping import program_patterns
from fuzz.grouping.causes import OF_ANY_OPERATOR, SPELLINGS
from fuzz.grouping.conditions import implied_by, kind_for

_TELLING_WORDS = 24  # a long message often ends by printing its operands
# The minimizer can be left with one of these on a node because the values that it tried were unlucky.
# Every other condition, such as a type or a mode, selects other code in the compiler.
_INCIDENTAL = ("set", "negative", "huge", "several", "constant")
_EMPTY, _DETAILED = Condition("shape", "empty"), 10  # words
_DEGENERATE = {_EMPTY: "empty tensor", Condition("shape", "scalar"): "scalar"}
_DYNAMIC = "dynamic dimension"  # a feature that often only keeps a compiler from folding the node
_LEVEL = re.compile(r"(?<=[a-z])L\d\b")  # as in ONNX Runtime's LayerNormFusionL1 and LayerNormFusionL2
_SIGNAL = re.compile(r"\bSIG[A-Z]+\b")


class Site(NamedTuple):
    """Where in a compiler a bug lies, as far as its failure shows."""

    backend: str
    symptom: str
    config: str | None
    #: The operators or their families, or else the feature of the model file that the compiler trips on.
    subjects: frozenset[str]
    #: The edges, and the conditions that are not incidental. An error that names its cause has none.
    context: frozenset[tuple[str, str]]


@dataclass(frozen=True)
class Bug:
    """What it takes to know a failure again. `stage`, `blame` and `place` are None where they are unknown.

    `place` is the function that raised the error, or the signal of a crash. A bug is `rough` if its case
    was not minimized, so that its pattern has more nodes and conditions than the failure needs. `cause` is
    explained in `causes.py`.
    """

    pattern: Pattern
    signature: str
    stage: str | None = None
    blame: str | None = None
    place: str | None = None
    rough: bool = False
    cause: str | None = None

    @classmethod
    def seen(cls, pattern: Pattern, failure: Failure, blame: str | None = None, rough: bool = False) -> Self:
        signal = _SIGNAL.search(failure.message)
        place = signal[0] if signal else re.sub(r":\d+,", "", failure.place)
        return cls(pattern, failure.signature, failure.stage, blame, place or None, rough)

    @classmethod
    def of(cls, finding: Finding) -> Self:
        form = finding.identity
        seen = cls.seen(form.pattern, form.failure, form.blame, not form.minimized)
        return replace(seen, cause=finding.cause or form.cause or None)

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
            alike = self.site[:3] == other.site[:3] and self._families <= other._families
            return alike and self.needs <= other._conditions
        if self.shares_cause(other):
            return True
        differ = any(mine and theirs and mine != theirs for mine, theirs in zip(self._origin, other._origin))
        if differ or self.rough != other.rough:
            return False
        if self.names_cause and self.site[:3] == other.site[:3] and self._has_the_error_of(other):
            return True
        if self.site != other.site:
            return False
        return self.needs == other.needs or bool(self.needs and self.needs < other.needs)

    def _has_the_error_of(self, other: "Bug") -> bool:
        """Whether the same words come from the same code, although the two sites differ."""
        if self.pattern.language == PYTORCH:
            return bool(self.blame and self.site.subjects) and self.site.subjects <= other.site.subjects
        if self.cause in OF_ANY_OPERATOR and self.cause == other.cause:
            return True
        if self.blame:
            return self.site.subjects <= other.site.subjects or _is_detailed(self.site.symptom)
        return self._families == other._families and self._features | {_DYNAMIC} == other._features

    def shares_cause(self, other: "Bug") -> bool:
        """Whether the same operators fail for the same cause, whatever the symptoms.

        An error never stands for a crash or a wrong result, which would be news to whoever accepted it.
        """
        alike = [
            (each.site.backend, each.site.config, each._origin[1], each._families) for each in (self, other)
        ]
        if alike[0] != alike[1] or self.rough or other.rough or self.pattern.language == PYTORCH:
            return False
        if self.names_cause and not other.names_cause:
            return False
        if self._spellings & other._spellings or self.id == other.cause:
            return self._firm <= other._firm
        # Code that does not expect an empty tensor trips over it wherever the sizes happen to lead.
        is_error = other.names_cause and (self.names_cause or self.signature == WRONG)
        return is_error and _EMPTY in self.pattern.conditions and self._firm <= other._firm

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
    def id(self) -> str:
        """A name that depends on nothing but what `covers` compares."""
        backend, symptom, config, subjects, context = self.site
        facts = [symptom, config, sorted(subjects), sorted(context), sorted(self.needs)]
        digest = sha256(repr([*facts, *self._origin, self.rough]).encode()).hexdigest()[:6]
        names = [each.removeprefix(f"{MICROSOFT}.") for each in subjects]
        return re.sub(
            r"[^a-z0-9]+", "-", "-".join([backend, *sorted(names or ["error"])[:3], digest]).lower()
        )

    @cached_property
    def _origin(self) -> tuple[str | None, str | None, str | None]:
        """The stage, the pass and the place. A pass is the same code at whichever level it runs."""
        return self.stage, self.blame and _LEVEL.sub("", self.blame), self.place

    @cached_property
    def mechanism(self) -> str | None:
        if self.pattern.language != PYTORCH or self.rough:
            return None
        return program_patterns.mechanism(self.pattern.labels, self.signature, self.blame)

    @property
    def names_cause(self) -> bool:
        """Whether the symptom is an error in words. A wrong result, a crash or a hang says nothing of why."""
        return self.signature not in ("", *WORDLESS) and not _SIGNAL.search(self.signature)

    @cached_property
    def site(self) -> Site:
        pattern = self.pattern
        symptom = " ".join([word for word, _ in groupby(self.signature.split())][:_TELLING_WORDS])
        if pattern.language == PYTORCH:
            return self._program_site(symptom)
        if self.names_cause:
            # Code that all operators share makes the same detailed complaint of a degenerate tensor in each.
            shared = [name for each, name in _DEGENERATE.items() if each in pattern.conditions][:1]
            subjects = frozenset(shared * _is_detailed(symptom)) or self._features or self._families
            return Site(pattern.backend, symptom, pattern.config, subjects, frozenset())
        # Operators of one family share a bug only if a condition on the node points to their common code.
        name = _family if any(each.label for each in self.needs) else op_of
        edges = {(name(a), name(b)) for a, b in pattern.edges if self._labels >= {a, b}}
        firm = {
            (each.key, each.value) for each in self.needs if not (each.label and each.value in _INCIDENTAL)
        }
        subjects = frozenset(map(name, self._labels))
        if _EMPTY in pattern.conditions and len(subjects) == 1 and subjects <= BROADCASTING | VARIADIC:
            subjects = frozenset(["broadcast"])  # they share the rule for the shape of the result
        return Site(pattern.backend, symptom, pattern.config, subjects, frozenset(edges | firm))

    def _program_site(self, symptom: str) -> Site:
        """An error that takes several operators comes from shared code, so its place identifies it."""
        pattern, subjects = self.pattern, program_patterns.subjects(self.pattern.labels)
        shared = self.names_cause and self.place and len(subjects) > 1
        firm = {(each.key, each.value) for each in self.needs if not each.label} | {("language", PYTORCH)}
        return Site(
            pattern.backend, symptom, pattern.config, frozenset() if shared else subjects, frozenset(firm)
        )

    @cached_property
    def needs(self) -> frozenset[Condition]:
        """The conditions that tell it from other bugs at its site. An error's own words do that better.

        Where a compiler mishandles a feature of the file, most other conditions only make that show.
        """
        telling = {each for each in self._conditions if each.name in (*self._features, "dtype")}
        return frozenset(() if self.names_cause else telling if self._features else self._conditions)

    @cached_property
    def _conditions(self) -> frozenset[Condition]:
        """With the conditions that others imply, and with each on a family instead of on one node."""
        stated = {
            Condition(kind_for(each).feature or each.name, each.value, _family(each.label))
            for each in self.pattern.conditions
            if each.name != "config"
        }
        return frozenset(stated | implied_by(stated))

    @cached_property
    def _labels(self) -> frozenset[str]:
        """Without the nodes that are there only to give another one an operand or a reader."""
        labels = self.pattern.labels
        producers = {first for first, second in self.pattern.edges if op_of(second) not in (*IDLE, "Shape")}
        marked = {each.label for each in self.pattern.conditions if op_of(each.label) in EDIT_SEQUENCES}
        if marked:  # no input or output is a sequence, so other nodes must make it and read it
            labels = frozenset(each for each in labels if each in marked or op_of(each) not in ON_SEQUENCES)
        busy = frozenset(each for each in labels if op_of(each) not in IDLE)
        return (
            frozenset(each for each in busy if op_of(each) != "Shape" or each in producers) or busy or labels
        )

    @cached_property
    def _families(self) -> frozenset[str]:
        is_program = self.pattern.language == PYTORCH
        return (
            program_patterns.subjects(self._labels) if is_program else frozenset(map(_family, self._labels))
        )

    @cached_property
    def _spellings(self) -> frozenset[str]:
        """Its cause, and the features of the model file that could be written in another way."""
        return frozenset(filter(None, [self.cause, *self._features.intersection(SPELLINGS)]))

    @cached_property
    def _firm(self) -> frozenset[tuple[str, str]]:
        """The conditions that select other code in the compiler, apart from features of the model file."""
        return frozenset(
            (each.name, each.value)
            for each in self.pattern.conditions
            if not kind_for(each).feature and not (each.label and each.value in _INCIDENTAL)
        )

    @cached_property
    def _features(self) -> frozenset[str]:
        return frozenset(filter(None, (kind_for(each).feature for each in self.pattern.conditions)))


def broadest_first(bug: Bug) -> tuple[object, ...]:
    """A sort key that puts each bug before those that it covers."""
    return bug.rough, len(bug.site.subjects), len(bug.needs), not bug.blame, bug.id


def _is_detailed(symptom: str) -> bool:
    return len(symptom.split()) >= _DETAILED


def _family(label: str) -> str:
    return FAMILIES.get(op_of(label), op_of(label))
