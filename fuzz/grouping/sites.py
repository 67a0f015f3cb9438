"""What a failure says about where its bug lies. `bugs.py` compares failures by these facts."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from itertools import groupby
from typing import NamedTuple

from corpus.failure import WORDLESS
from corpus.microsoft import MICROSOFT
from corpus.operators import BROADCASTING, EDIT_SEQUENCES, FAMILIES, IDLE, ON_SEQUENCES, VARIADIC, is_count
from corpus.pattern import Condition, Pattern, op_of
from corpus.program import PYTORCH
from corpus.schema import NEWEST_OPSET, schema
from fuzz.grouping import program_patterns
from fuzz.grouping.conditions import implied_by, kind_for

_TELLING_WORDS = 24  # a long message often ends by printing its operands
# The minimizer can be left with one of these on a node because the values that it tried were unlucky.
# Every other condition, such as a type or a mode, selects other code in the compiler.
_INCIDENTAL = ("set", "negative", "huge", "several", "constant")
EMPTY, _DETAILED = Condition("shape", "empty"), 10  # words
_DEGENERATE = {EMPTY: "empty tensor", Condition("shape", "scalar"): "scalar"}
_LEVEL = re.compile(r"(?<=[a-z])L\d\b")  # as in ONNX Runtime's LayerNormFusionL1 and LayerNormFusionL2
SIGNAL = re.compile(r"\bSIG[A-Z]+\b")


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
class Clues:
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
        return self.signature not in ("", *WORDLESS) and not SIGNAL.search(self.signature)

    @cached_property
    def _symptom(self) -> str:
        return " ".join([word for word, _ in groupby(self.signature.split())][:_TELLING_WORDS])

    @cached_property
    def site(self) -> Site:
        pattern, symptom = self.pattern, self._symptom
        if pattern.language == PYTORCH:
            return self._program_site(symptom)
        if self.names_cause:
            # Code that all operators share makes the same detailed complaint of a degenerate tensor in each.
            shared = [name for each, name in _DEGENERATE.items() if each in pattern.conditions][:1]
            subjects = frozenset(shared * is_detailed(symptom)) or self._features or self._families
            return Site(pattern.backend, symptom, pattern.config, subjects, frozenset())
        # Operators of one family share a bug only if a condition on the node points to their common code.
        return self._wordless_site(_family if any(each.label for each in self.needs) else op_of)

    def _wordless_site(self, name: Callable[[str], str]) -> Site:
        pattern = self.pattern
        edges = {(name(a), name(b)) for a, b in pattern.edges if self._labels >= {a, b}}
        firm = {(each.key, each.value) for each in self.needs if _is_firm(each)}
        subjects = frozenset(map(name, self._labels))
        if EMPTY in pattern.conditions and len(subjects) == 1 and subjects <= BROADCASTING | VARIADIC:
            subjects = frozenset(["broadcast"])  # they share the rule for the shape of the result
        return Site(pattern.backend, self._symptom, pattern.config, subjects, frozenset(edges | firm))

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
            for each in map(_plain, self.pattern.conditions)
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
    def _firm(self) -> frozenset[tuple[str, str]]:
        """The conditions that select other code in the compiler, apart from features of the model file."""
        firm = (each for each in self._conditions if each.name not in self._features and _is_firm(each))
        return frozenset((each.name, each.value) for each in firm)

    @cached_property
    def _features(self) -> frozenset[str]:
        return frozenset(filter(None, (kind_for(each).feature for each in self.pattern.conditions)))


def is_detailed(symptom: str) -> bool:
    return len(symptom.split()) >= _DETAILED


def is_numeric_setting(condition: Condition) -> bool:
    """Whether it is on the numbers of an attribute or a parameter. `auto_pad=SAME` stands for pads."""
    name, value, label = condition
    spec = schema(op_of(label), NEWEST_OPSET) if value in ("set", "negative", "huge", "SAME") else None
    return bool(spec and (name in spec.attributes or name in map(spec.input_name, spec.parameters)))


def names_kernel(words: str, op: str) -> bool:
    """Whether an error names the source file of an operator, as "sequence_at.cpp" or "einsum_layer.cpp"."""
    name = "_?".join(re.findall(r"[A-Z][a-z]*", op.rpartition(".")[2]))
    return bool(re.search(rf"(?i)\b{name}(_layer)?[. ](cpp|cc|py)\b", words))


def _family(label: str) -> str:
    return FAMILIES.get(op_of(label), op_of(label))


def _is_firm(condition: Condition) -> bool:
    return not (condition.label and condition.value in _INCIDENTAL)


def _plain(condition: Condition) -> Condition:
    """A pattern states a count of 1 as it does a flag, although that selects no other code than 2."""
    return (
        condition._replace(value="set")
        if condition.value.isdigit() and is_count(condition.name)
        else condition
    )
