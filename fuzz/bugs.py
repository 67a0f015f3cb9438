"""When two minimized failures are one bug.

Minimizing is a search, so two cases of one bug can end at different patterns. Each rule here is one reason
to take them as the same.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Self

from corpus.failure import Failure
from corpus.finding import Finding
from corpus.pattern import Condition, Pattern, op_of
from corpus.schema import BROADCASTING
from fuzz.traits import SHARED

# A search can miss the variant that does without one of these, so they do not tell two bugs apart alone.
_WEAK_KEYS = (*SHARED, "operand", "config", "x_zero_point", "y_zero_point")
_NUMBERS = {"negative", "huge", "several"}
# What the minimizer leaves where a node only has to be there.
IDLE = ("Identity", "Neg")
# Operators that share most of a kernel, though the minimizer often cannot put one in the place of another.
_FAMILIES = (
    "RNN GRU LSTM",
    "MatMulInteger QLinearMatMul",
    "Conv ConvInteger QLinearConv",
    "MaxPool AveragePool LpPool GlobalMaxPool",
    "Squeeze Unsqueeze",
    "ArgMax ArgMin",
    "Erf Gelu",
    "Shape Size",
    "Max Min Sum Mean",
    "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss",
    "ReduceSum ReduceMax ReduceMin ReduceMean ReduceProd ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSum "
    "ReduceLogSumExp",
)
_HEADS = {op: family[0] for family in map(str.split, _FAMILIES) for op in family}
_SIZED_BY_DATA = ("Compress", "NonMaxSuppression", "NonZero", "Unique")
# Signatures of what goes wrong with a model's frame or constants, whichever operators it holds.
_OF_NO_OPERATOR = re.compile(
    r"^flatc |Unrecognized attribute |NullNode operation|StaticMemory object"
    r"|^(Field of is required|the input became|ValueError no value in$)"
)
# The rewriters' pass that has code of its own for each operator, so that its name alone says little.
_INFERENCE = "shape_inference"
_TELLING_WORDS = 24
_UNSPECIFIC = ("wrong result", "crash", "timeout")


def _family(label: str) -> str:
    op = op_of(label)
    return _HEADS.get(op, op)


def bug_id(pattern: Pattern, failure: Failure) -> str:
    """One pattern can have two bugs: a wrong result, and an error that the minimizer could not turn into one.

    Pad before MaxPool in ONNX Runtime 1.20 is both fused wrongly and, with long pads, refused.
    """
    return pattern.id if failure.signature in _UNSPECIFIC else f"{pattern.id}e"


@dataclass(frozen=True)
class Bug:
    """What it takes to know a finding again. `signature` is that of the failure that was filed.

    It is empty for an entry that a person wrote without one. No entry has the failure's `kind`.
    """

    id: str
    pattern: Pattern
    signature: str
    blame: str | None = None
    stage: str | None = None
    kind: str | None = field(default=None, compare=False)

    @classmethod
    def of(cls, finding: Finding) -> Self:
        failure = finding.failure
        return cls(finding.id, finding.pattern, failure.signature, finding.blame, failure.stage, failure.kind)

    def first_like(self, pattern: Pattern, failure: Failure, blame: str | None = None) -> "Rule | None":
        """The rule by which another minimized failure is this bug, if any."""
        if pattern.backend != self.pattern.backend:
            return None
        other = Bug("", pattern, failure.signature, blame, failure.stage, failure.kind)
        return next((rule for rule in _RULES if rule(self, other)), None)

    def same_as(self, pattern: Pattern, failure: Failure, blame: str | None = None) -> bool:
        return self.first_like(pattern, failure, blame) is not None

    @property
    def is_error(self) -> bool:
        return self.signature not in ("", *_UNSPECIFIC)

    @property
    def families(self) -> set[str]:
        return set(map(_family, self.pattern.ops))

    @property
    def core(self) -> set[str]:
        return self.families.difference(IDLE) or self.families

    @property
    def is_chain(self) -> bool:
        return sum(op_of(label) not in IDLE for label in self.pattern.labels) > 1

    @cached_property
    def conditions(self) -> frozenset[Condition]:
        """With those that others imply, and with each on a family, not on one node of it."""
        conditions = set()
        for key, value in self.pattern.conditions:
            label, dot, name = key.rpartition(".")
            key = f"{_family(label)}{dot}{name}"
            conditions.add((key, "max" if name == "reduction" and value in ("min", "mean") else value))
            if name in ("axes", "axis", "steps") or value in ("non-finite", "zero"):
                conditions.add((key, "huge" if value == "non-finite" else "set"))
        return frozenset(conditions)


#: Given the earlier bug and then the later one.
Rule = Callable[[Bug, Bug], bool]


def _is_weak(key: str) -> bool:
    return key.rpartition(".")[2] in _WEAK_KEYS


def _tell(conditions: frozenset[Condition]) -> bool:
    """Whether any of them can tell two bugs apart by itself."""
    return not all(_is_weak(key) for key, _ in conditions)


def _differences(old: Bug, new: Bug) -> set[str]:
    return {value for key, value in old.conditions ^ new.conditions if not _is_weak(key)}


def _one_pass(old: Bug, new: Bug) -> bool:
    return bool(old.blame) and old.blame == new.blame


def _same_words(old: Bug, new: Bug) -> bool:
    """A long message often ends by printing the operands, so only its start counts."""
    one, other = ([word for word, _ in groupby(each.signature.split())] for each in (old, new))
    return one[:_TELLING_WORDS] == other[:_TELLING_WORDS]


def _alike(old: Bug, new: Bug) -> bool:
    """The same symptom in the same operators, or in their families if there are conditions to compare."""
    own = [each.pattern.ops.difference(IDLE) for each in (old, new)]
    comparable = bool(old.conditions and new.conditions) or own[0] == own[1]
    same_symptom = old.signature in ("", new.signature)
    return comparable and same_symptom and old.core == new.core and old.pattern != new.pattern


def same_pattern(old: Bug, new: Bug) -> bool:
    """An error hides a wrong result only in one operator under conditions of its own."""
    telling = not old.is_chain and _tell(old.conditions)
    if telling and old.core == new.core and not new.is_chain and old.conditions == new.conditions:
        return old.pattern == new.pattern or old.is_error != new.is_error
    return old.pattern == new.pattern and not (old.is_error and new.signature == "wrong result")


def same_words_about_an_operator(old: Bug, new: Bug) -> bool:
    related = old.families & new.families or _OF_NO_OPERATOR.search(old.signature)
    return old.is_error and _same_words(old, new) and bool(related)


def same_words_about_a_kind_of_tensor(old: Bug, new: Bug) -> bool:
    """Such as one complaint about float16, or about an empty tensor, whichever operator meets it."""
    kinds = [{each for each in bug.conditions if each[0] in SHARED} for bug in (old, new)]
    return old.is_error and old.signature == new.signature and bool(kinds[0] & kinds[1])


def same_words_about_a_pass(old: Bug, new: Bug) -> bool:
    return old.is_error and old.signature == new.signature and _one_pass(old, new) and old.blame != _INFERENCE


def same_error_in_a_family(old: Bug, new: Bug) -> bool:
    """Each member may word it in its own way."""
    same_place = old.stage == new.stage or _one_pass(old, new)
    related = old.core == new.core and old.pattern.ops != new.pattern.ops
    return old.is_error and new.is_error and same_place and related and old.conditions == new.conditions


def errors_about_one_parameter(old: Bug, new: Bug) -> bool:
    """Numbers that are mishandled trip one check or another, depending on what they are."""
    shared = _tell(old.conditions & new.conditions)
    placed = old.pattern.graph == new.pattern.graph and old.stage == new.stage and old.blame == new.blame
    differing = {value for _, value in old.conditions ^ new.conditions}
    return old.is_error and new.is_error and placed and shared and differing <= _NUMBERS


def errors_after_a_shape_is_lost(old: Bug, new: Bug) -> bool:
    """Once a parameter is fed at run time, whichever node comes next may trip on the unknown shape."""

    def sources(bug: Bug) -> set[str]:
        feeding = {_family(first) for first, _ in bug.pattern.edges}
        unknown = {key for key, value in bug.conditions if value == "not constant"}
        return {key for key in unknown if key.partition(".")[0] in feeding and bug.is_error}

    return old.blame == new.blame and bool(sources(old) & sources(new))


def same_pass_on_the_same_operators(old: Bug, new: Bug) -> bool:
    """A wrong rewrite shows as a wrong result, or as an error in a further node; a failed one before that."""
    follows = old.signature == "wrong result" and (new.signature == old.signature or old.core < new.core)
    same_sort = old.stage == new.stage or follows
    one, other = (each.core - {"Transpose"} for each in (old, new))  # it stands in for any move of data
    nearly = _differences(old, new) <= {*_NUMBERS, "set", "not constant"}
    return _one_pass(old, new) and same_sort and nearly and (one <= other or other <= one)


def same_pass_on_the_same_reader(old: Bug, new: Bug) -> bool:
    """Of two nodes, the first often only has to give a shape that the pass does not know."""

    def readers(bug: Bug) -> set[str]:
        pair = len(bug.pattern.labels) == 2 and bug.is_chain
        return {op_of(last) for _, last in bug.pattern.edges if pair} - {"Transpose"}

    shared = readers(old) & readers(new)
    plain = not any(key.partition(".")[0] in shared for key, _ in old.conditions ^ new.conditions)
    return _one_pass(old, new) and old.signature == new.signature and bool(shared) and plain


def same_pass_on_unconnected_nodes(old: Bug, new: Bug) -> bool:
    """What needs two nodes that have nothing to do with each other lies in the frame, not in either."""
    same_place = _one_pass(old, new) or old.stage == new.stage == "rewrite"
    return same_place and all(each.is_chain and not each.pattern.edges for each in (old, new))


def same_wrong_inference(old: Bug, new: Bug) -> bool:
    """A shape that is inferred wrongly does harm in whichever node comes next."""

    def sources(bug: Bug) -> set[str]:
        return bug.core - {_family(last) for _, last in bug.pattern.edges} if len(bug.core) <= 2 else set()

    same_source = bool(sources(old)) and sources(old) == sources(new)
    return (
        old.blame == new.blame == _INFERENCE
        and bool(new.pattern.edges)
        and same_source
        and not _differences(old, new)
    )


def same_error_a_node_later(old: Bug, new: Bug) -> bool:
    """A result of the wrong shape is noticed in its own node, or else by its reader."""
    sources = {_family(first) for first, _ in new.pattern.edges}
    specific = _tell(old.conditions)
    follows = not old.is_chain and old.core <= sources and old.conditions == new.conditions
    return old.is_error and new.is_error and old.stage == new.stage and specific and follows


def same_reader_of_an_unknown_shape(old: Bug, new: Bug) -> bool:
    """It does not matter which node gives it a size that is known only at run time."""

    def reader(bug: Bug) -> str | None:
        if len(bug.pattern.labels) != 2 or not bug.pattern.edges:
            return None
        ((first, last),) = bug.pattern.edges
        fed = any(
            key.startswith(f"{first}.") and tag == "not constant" for key, tag in bug.pattern.conditions
        )
        return op_of(last) if fed or op_of(first) in _SIZED_BY_DATA else None

    return old.signature == new.signature and reader(old) == reader(new) and reader(old) not in (None, *IDLE)


def same_empty_name(old: Bug, new: Bug) -> bool:
    """A rewriter or an importer that takes "" for a tensor's name does so with every operator."""
    needed = ("graph", "unnamed output") if old.stage == "rewrite" else ("inputs", "unnamed")
    early = old.stage == "rewrite" or (old.stage != "run" and old.is_error and new.is_error)
    return early and old.stage == new.stage and needed in old.conditions & new.conditions


def same_misreading(old: Bug, new: Bug) -> bool:
    """Of a constant, a spelling of Constant or an attribute of zero. One piece of code reads them all."""
    one, other = ({(key.rpartition(".")[2], value) for key, value in bug.conditions} for bug in (old, new))
    bare = (
        {"Identity"} in (old.pattern.ops, new.pattern.ops) and one == other and ("operand", "constant") in one
    )
    spelled = all(any(key == "Constant" for key, _ in each) for each in (one, other))
    zero = all({value for _, value in each} == {"zero", "set"} for each in (one, other))
    return old.signature == new.signature and (bare or spelled or zero)


def same_in_another_type(old: Bug, new: Bug) -> bool:
    """A type can turn a wrong result into an error, or ask for a scalar too."""
    differing = {key for key, _ in old.conditions ^ new.conditions}
    allowed = {"dtype", "shape"} if old.signature == new.signature else {"dtype"}
    placed = old.pattern.graph == new.pattern.graph and old.blame == new.blame
    return placed and "dtype" in differing and differing <= allowed and bool(old.conditions & new.conditions)


def same_lost_type(old: Bug, new: Bug) -> bool:
    """An exporter promotes the types of all operators in one place."""
    one, other = ({each for each in bug.conditions if each[0] in ("dtype", "config")} for bug in (old, new))
    mistyped = new.kind == "dtype" and old.kind in ("dtype", None) and old.signature == new.signature
    return mistyped and old.stage == new.stage == "rewrite" and one == other and len(one) > 1


def same_broadcast(old: Bug, new: Bug) -> bool:
    """One piece of code broadcasts for all such operators, so a fault with a shape is no operator's own."""
    shaped = any(key == "shape" for key, _ in old.conditions) and old.conditions == new.conditions
    alone = not (old.is_chain or new.is_chain) and old.pattern.ops | new.pattern.ops <= BROADCASTING
    return alone and shaped and old.signature == new.signature


def same_sum_of_nothing(old: Bug, new: Bug) -> bool:
    """A loop that never runs leaves its result unset, whichever operator it was made from."""
    summing = all(each.core & {"ReduceSum", "MatMul", "Gemm", "Einsum"} for each in (old, new))
    empty = all(each.conditions - {("inputs", "dynamic")} == {("shape", "empty")} for each in (old, new))
    return summing and empty and old.signature == new.signature == "wrong result" and old.blame == new.blame


def same_shortcut(old: Bug, new: Bug) -> bool:
    """A Resize that is skipped because the size stays is wrong in nearly every mode."""
    return old.signature == new.signature and ("Resize.size", "unchanged") in old.conditions & new.conditions


def same_crash(old: Bug, new: Bug) -> bool:
    """A crash says nothing of itself, and is not minimized thoroughly."""
    return old.signature == "crash" and _alike(old, new) and _differences(old, new) <= {*_NUMBERS, "set"}


def same_crash_before_any_kernel(old: Bug, new: Bug) -> bool:
    """On the same kind of tensor. Until the model runs, all operators pass through the same code."""
    early = old.signature == new.signature == "crash" and old.stage == new.stage != "run"
    shaped = any(key == "shape" for key, _ in old.conditions)
    return early and shaped and old.conditions == new.conditions


def same_chain(old: Bug, new: Bug) -> bool:
    """A chain says much more than one operator does, so its numbers need not agree."""
    return (old.is_chain or new.is_chain) and _alike(old, new) and _differences(old, new) <= _NUMBERS


def narrower_case(old: Bug, new: Bug) -> bool:
    """Of a bug that has conditions of its own, that is most often an unlucky search.

    A broader case is new: a bug in every reversed Slice is not the known one that needs a huge end too.
    """
    if old.signature == "crash" or old.is_chain or new.is_chain or not _alike(old, new):
        return False
    narrower = all(key == "config" or key.endswith(".operand") for key, _ in old.conditions - new.conditions)
    specific = _tell(old.conditions)
    return narrower and (specific or not _tell(new.conditions - old.conditions))


def broader_case(old: Bug, new: Bug) -> bool:
    """Only within one run, where the earlier search was unlucky with a type, a shape or a value."""
    of_tensors = all(key in SHARED for key, _ in old.conditions ^ new.conditions)
    return old.pattern.backend == new.pattern.backend and of_tensors and narrower_case(new, old)


_RULES: tuple[Rule, ...] = (
    same_pattern,
    same_words_about_an_operator,
    same_words_about_a_kind_of_tensor,
    same_words_about_a_pass,
    same_error_in_a_family,
    errors_about_one_parameter,
    errors_after_a_shape_is_lost,
    same_pass_on_the_same_operators,
    same_pass_on_the_same_reader,
    same_pass_on_unconnected_nodes,
    same_wrong_inference,
    same_error_a_node_later,
    same_reader_of_an_unknown_shape,
    same_empty_name,
    same_misreading,
    same_lost_type,
    same_broadcast,
    same_sum_of_nothing,
    same_shortcut,
    same_crash,
    same_crash_before_any_kernel,
    same_chain,
    narrower_case,
    same_in_another_type,
)
