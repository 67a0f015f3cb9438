"""The words that a title has for each condition of a graph."""

import re
from collections.abc import Iterable, Mapping

from corpus.finding import Finding
from corpus.graph import Graph, Node
from corpus.operators import BROADCASTING, IDLE, USUAL_SETTINGS, names_axes
from corpus.pattern import Condition, op_of
from corpus.schema import schema
from fuzz.findings.examples import setting_words
from fuzz.findings.particulars import EMPTY_PART, OUT_OF_RANGE, edge_cases
from fuzz.findings.rarity import has_huge_values
from fuzz.findings.traits import LONGEST_CHAIN
from fuzz.graphs.cut import Draft
from fuzz.graphs.editing import data_leaves
from fuzz.graphs.queries import foldable, leaf_arrays
from fuzz.grouping.case_conditions import type_class
from fuzz.grouping.causes import IGNORED, SATURATION
from fuzz.grouping.conditions import implied_by, kind_for
from fuzz.grouping.node_conditions import Setting
from fuzz.grouping.patterns import conditions_of, labelled
from fuzz.grouping.sites import EMPTY
from reports.wording import listed

# What a long pattern needs merely for a fusion to match it.
_TO_MATCH = (("axes", "set"), ("axes", "negative"), ("B", "set"), ("operand", "constant"))
# The conditions that an edge case implies, each with the words for that edge case.
_SAID_BY = {
    **dict.fromkeys([("starts", "negative"), ("ends", "negative"), ("starts", "huge")], OUT_OF_RANGE),
    **dict.fromkeys([("shape", "empty"), ("split", "set"), ("split", "zero")], EMPTY_PART),
}
# The values of the conditions that a title names even if the minimizer could not test them.
_NAMED_IF_UNTESTED = ("empty", "dynamic", "not constant", "huge")
COMPUTED = "computed from constants"
_UNNAMED, _SCALAR = Condition("inputs", "unnamed"), Condition("shape", "scalar")


def _skipped(nodes: Iterable[Node], graph: Graph) -> str:
    """The name in the spec of the last input that is given as an empty string."""
    for node in nodes:
        if "" in node.inputs and (spec := schema(node.operator, graph.opset)):
            return spec.input_name(max(i for i, name in enumerate(node.inputs) if not name))
    return ""


def _open_end(name: str, node: Node, graph: Graph) -> str:
    """Exporters write `x[1:]` with the largest int64 or int32, so that is no extreme value to a reader."""
    ends = graph.constants.get(node.inputs[2]) if (node.op, name) == ("Slice", "ends") else None
    given = [] if ends is None else ends.tolist()
    return next((f"INT{bits}_MAX" for bits in (64, 32) if 2 ** (bits - 1) - 1 in given), "")


def _named(condition: Condition, node: Node, finding: Finding) -> str | None:
    """Say which operands are constant, or which output is wrong, where the spec's names tell them apart."""
    graph = finding.case.graph
    spec = schema(node.operator, graph.opset)
    if condition.value == "several" and (node.op == "Split" or len(node.outputs) == 1):
        return ""
    if condition.value == "several" and finding.failure.output in node.outputs[1:] and spec:
        position = min(node.outputs.index(finding.failure.output), len(spec.outputs) - 1)
        return f"with the output {spec.outputs[position]}"
    if condition.value == "huge" and (end := _open_end(condition.name, node, graph)):
        return f"with {condition.name}={end}"
    if condition.value == "not constant" and spec and condition.name in spec.inputs:
        tensor = node.inputs[spec.inputs.index(condition.name)]
        return f"with {condition.name} {COMPUTED}" if tensor in foldable(graph) else None
    has_roles = spec and (len(spec.inputs) > 2 or not (spec.variadic or node.op in BROADCASTING))
    if condition.value == "constant" and spec and has_roles and len(finding.pattern.labels) <= 2:
        operands = (
            i for i, name in enumerate(node.inputs) if name in graph.constants and i not in spec.parameters
        )
        if (names := [spec.input_name(i) for i in operands]) and graph.inputs:
            return f"with constant {listed(names)}" if len(names) <= 4 else "with only some operands constant"
    return None


def _joined(phrases: list[str]) -> list[str]:
    """Phrases that share a word become one, as in "with negative, non-constant steps"."""
    joined: dict[str, str] = {}
    for phrase in phrases:
        found = re.fullmatch(r"with (negative|extreme|non-constant) (\w+)", phrase)
        key = found[2] if found else phrase
        joined[key] = (
            joined[key].replace(f" {key}", f", {found[1]} {key}") if found and key in joined else phrase
        )
    negative = [each for each in joined.values() if re.fullmatch(r"with negative \w+", each)]
    names = listed([each.removeprefix("with negative ") for each in negative])
    return list(
        dict.fromkeys(f"with negative {names}" if each in negative else each for each in joined.values())
    )


def _is_long(finding: Finding) -> bool:
    """The readers that make a failure show do not count."""
    return sum(op_of(each) not in (*IDLE, "Shape") for each in finding.pattern.labels) > LONGEST_CHAIN


def _owned_setting(condition: Condition, finding: Finding) -> str:
    node = next(node for node, label in labelled(finding.case.graph).items() if label == condition.label)
    owner = f"{node.op}'s " * _is_long(finding)
    spec = schema(node.operator, finding.case.graph.opset)
    if spec and condition.name == "mask_index":  # whose rank decides what its numbers mean
        rank = len(finding.types[node.inputs[spec.inputs.index(condition.name)]].shape or ())
        return f"a {rank}-D {condition.name}"
    return owner + setting_words(node, condition.name, finding.case.graph)


def ignored(finding: Finding) -> str:
    """The setting that the compiler was shown to ignore, if there is one."""
    for condition in sorted(finding.pattern.conditions):
        if IGNORED + condition.name == finding.cause:
            said = (each.removeprefix("with ") for each in finding.triggers if condition.name in each.split())
            return next(said, _owned_setting(condition, finding))
    return ""


def _is_last_axis(condition: Condition, finding: Finding) -> bool:
    """Whether it only spells out that a Softmax works along the last axis."""
    nodes = (node for node, label in labelled(finding.case.graph).items() if label == condition.label)
    node = next(nodes, None) if (op_of(condition.label), condition.name) == ("Softmax", "axis") else None
    return bool(node and node.attrs.get("axis") in (-1, len(finding.types[node.inputs[0]].shape or ()) - 1))


def _goes_without_saying(condition: Condition, finding: Finding) -> bool:
    """Whether the title's subject, edge case or effect implies it."""
    has_zero_point = condition.name.endswith("zero_point") and condition.value == "set"
    return (
        (_is_long(finding) and (condition[:2] in _TO_MATCH or has_zero_point))
        or (_is_long(finding) and _is_last_axis(condition, finding))
        or (condition[:2] in _SAID_BY and _SAID_BY[condition[:2]] in edge_cases(finding))
        or (finding.cause == SATURATION and has_zero_point)
        or finding.cause == IGNORED + condition.name
        or (_is_long(finding) and finding.cause.startswith(IGNORED) and condition.value == "set")
        or (condition.value == "set" and condition.name in finding.prerequisites)
    )


def is_setting(condition: Condition) -> bool:
    """Whether it says that an optional input or attribute is given."""
    return isinstance(kind_for(condition), Setting) and condition.name != "dtype"


def _phrase(condition: Condition, finding: Finding) -> str:
    if _goes_without_saying(condition, finding):
        return ""
    nodes = {label: node for node, label in labelled(finding.case.graph).items()}
    if is_setting(condition) and condition.label in nodes:
        node, name = nodes[condition.label], condition.name
        is_off = condition.value == "set" and node.attrs.get(name) == 0 and not names_axes(name)
        if is_off or is_said(name, finding) or name in USUAL_SETTINGS:
            return ""
        return f"with {_owned_setting(condition, finding)}"
    if condition.label in nodes and (named := _named(condition, nodes[condition.label], finding)) is not None:
        return named
    if condition == _UNNAMED and (skipped := _skipped(finding.case.graph.nodes, finding.case.graph)):
        return "" if is_said(skipped, finding) else f'with "" for its optional input {skipped}'
    if condition.name == "Constant":
        spellings = (key for node in finding.case.graph.nodes if node.op == "Constant" for key in node.attrs)
        spelling = next((each for each in spellings if each != "value"), condition.value)
        is_alone = finding.case.graph.operators() == ["Identity"]
        return f"with {spelling}" if is_alone else f"with a Constant given as {spelling}"
    if condition == Condition("values", "huge") and not has_huge_values(finding):
        return "at the limits of an 8-bit type"
    if condition == _SCALAR and all(each.ndim for each in leaf_arrays(finding)):
        return "with a scalar intermediate"
    words = kind_for(condition).words(condition, finding)
    if condition.name == "dtype" and words:
        dtypes = (each.dtype for each in leaf_arrays(finding) if type_class(each.dtype) == condition.value)
        is_cast_to = any(each[:2] == ("to", condition.value) for each in finding.pattern.conditions)
        # No input can have a type of fewer than eight bits, so no trait tells that the operand is a constant.
        on = "on a constant of type" if condition.value == "4-bit" and not finding.case.graph.inputs else "on"
        return next((f"{on} {each}" for each in dtypes), "" if is_cast_to else words)
    return words


def is_said(name: str, finding: Finding) -> bool:
    """Whether a trait names the setting. It speaks of "B" and "its zero point" for B_zero_point."""
    said = (re.sub(r"(\w+) below its zero point", r"\1 \1_zero_point", each) for each in finding.triggers)
    return any(name in each.split() for each in said)


def _held(finding: Finding) -> frozenset[Condition]:
    """The conditions that hold in the case. An empty result does not count, since it follows from others."""
    draft = Draft(finding.case.graph, finding.case.inputs)
    held = conditions_of(trace) if (trace := draft.traced()) else frozenset()
    return held - {EMPTY} if all(each.size for each in data_leaves(draft).values()) else held


def _untested(finding: Finding) -> set[Condition]:
    """What the minimizer could not remove, because each case without it was invalid or refused.

    Such a condition is not in the pattern. But it is plain to see in the example, and may be the trigger.
    """
    if finding.is_program or finding.gap:
        return set()
    held = _held(finding)
    if finding.smallest:
        held &= _held(finding.smallest)
    labels = {"", *finding.pattern.labels}
    return {each for each in held if each.value in _NAMED_IF_UNTESTED and each.label in labels}


def telling_first(finding: Finding) -> list[Condition]:
    conditions = {*finding.pattern.conditions, *_untested(finding)} if finding.minimized else set()
    return sorted(
        (each for each in conditions - implied_by(conditions) if each.name != "config"),
        key=lambda each: (
            each.name != "dtype",
            each.value == "constant",
            each.value in ("set", "several") or each[:2] == ("ends", "huge"),  # which every x[1:] has
            each.key,
            each,
        ),
    )


def condition_phrases(finding: Finding) -> dict[Condition, str]:
    """The conditions of a graph with their phrases, without those that would tell a reader nothing."""
    return {each: words for each in telling_first(finding) if (words := _phrase(each, finding))}


def in_words(phrases: Mapping[Condition, str]) -> list[str]:
    """Without repeats. If two nodes of one operator have different conditions, each says whose it is."""
    labels = sorted({each.label for each in phrases} - {""})
    own = {label: [words for each, words in phrases.items() if each.label == label] for label in labels}
    if len(labels) == 2 and labels[1] == f"{labels[0]}#2" and own[labels[0]] != own[labels[1]]:
        places = zip(own.values(), ("first", "second"))
        placed = [f"{words} in the {place}" for group, place in places for words in _joined(group)]
        return [*(words for each, words in phrases.items() if not each.label), *placed]
    return _joined(list(dict.fromkeys(phrases.values())))
