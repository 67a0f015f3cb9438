"""What triggers a failure, in a few words for a title."""

import re
from collections.abc import Iterable

from corpus.dtypes import ALL_DTYPES
from corpus.finding import Finding
from corpus.graph import Graph, Node
from corpus.operators import BROADCASTING, IDLE, USUAL_SETTINGS, names_axes
from corpus.pattern import Condition, op_of
from corpus.schema import schema
from fuzz.findings.examples import LONGEST_VALUE, chain_words, example_words, setting_words
from fuzz.findings.particulars import EMPTY_PART, OUT_OF_RANGE, particular
from fuzz.findings.severity import has_huge_values
from fuzz.findings.traits import LONGEST_CHAIN
from fuzz.graphs.cut import Draft
from fuzz.graphs.queries import leaf_arrays, working_nodes
from fuzz.grouping.case_conditions import type_class
from fuzz.grouping.causes import IGNORED, READS_UNNAMED, SATURATION
from fuzz.grouping.conditions import kind_for, nodes_in
from fuzz.grouping.node_conditions import Setting
from fuzz.grouping.patterns import labelled
from fuzz.grouping.program_patterns import PHRASES
from reports.wording import listed

# What a long pattern needs merely for a fusion to match it.
_TO_MATCH = (("axes", "set"), ("axes", "negative"), ("operand", "constant"))
# The conditions that an edge case implies, each with the words for that edge case.
_SAID_BY = {
    **dict.fromkeys([("starts", "negative"), ("ends", "negative"), ("starts", "huge")], OUT_OF_RANGE),
    **dict.fromkeys([("shape", "empty"), ("split", "set"), ("split", "zero")], EMPTY_PART),
}
_UNNAMED, _SCALAR = Condition("inputs", "unnamed"), Condition("shape", "scalar")


def _skipped(nodes: Iterable[Node], graph: Graph) -> str:
    """The name in the spec of the last input that is given as an empty string."""
    for node in nodes:
        if "" in node.inputs and (spec := schema(node.operator, graph.opset)):
            return spec.input_name(max(i for i, name in enumerate(node.inputs) if not name))
    return ""


def _particulars(finding: Finding) -> list[str]:
    """Of the minimal form, and only if the form that is shown has them too."""

    def of(form: Finding) -> list[str]:
        trace = Draft(form.case.graph, form.case.inputs).traced()
        nodes = (
            [at for node, at in nodes_in(trace).items() if node.op not in (*IDLE, "Shape")] if trace else []
        )
        error = finding.failure.message * (finding.failure.kind == "error")
        return [particular(at, error) for at in nodes] if len(nodes) <= LONGEST_CHAIN else []

    shown = of(finding)
    return [each for each in (of(finding.smallest) if finding.smallest else shown) if each and each in shown][
        :1
    ]


def _open_end(name: str, node: Node, graph: Graph) -> str:
    """Exporters write `x[1:]` with the largest int64, so that is no extreme value to a reader."""
    ends = graph.constants.get(node.inputs[2]) if (node.op, name) == ("Slice", "ends") else None
    return "INT64_MAX" if ends is not None and 2**63 - 1 in ends.tolist() else ""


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
    has_roles = spec and (len(spec.inputs) > 2 or not (spec.variadic or node.op in BROADCASTING))
    if condition.value == "constant" and spec and has_roles and len(finding.pattern.labels) == 1:
        operands = (
            i for i, name in enumerate(node.inputs) if name in graph.constants and i not in spec.parameters
        )
        if (names := [spec.input_name(i) for i in operands]) and graph.inputs:
            return f"with constant {listed(names)}" if len(names) <= 3 else "with only some operands constant"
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
    return owner + setting_words(node, condition.name, finding.case.graph)


def ignored(finding: Finding) -> str:
    """The setting that the compiler was shown to ignore, if there is one."""
    for condition in sorted(finding.pattern.conditions):
        if IGNORED + condition.name == finding.cause:
            said = (each.removeprefix("with ") for each in finding.triggers if condition.name in each.split())
            return next(said, _owned_setting(condition, finding))
    return ""


def _phrase(condition: Condition, finding: Finding) -> str:
    nodes = {label: node for node, label in labelled(finding.case.graph).items()}
    is_setting = isinstance(kind_for(condition), Setting) and condition.name != "dtype"
    has_zero_point = condition.name.endswith("zero_point") and condition.value == "set"
    if _is_long(finding) and (condition[:2] in _TO_MATCH or has_zero_point):
        return ""
    if has_zero_point and finding.cause == SATURATION:  # whose limits are those of the type
        return ""
    if (edge_case := _SAID_BY.get(condition[:2])) and edge_case in _particulars(finding):
        return ""
    if IGNORED + condition.name == finding.cause:  # which the effect names
        return ""
    if is_setting and condition.label in nodes:
        node, name = nodes[condition.label], condition.name
        is_off = condition.value == "set" and node.attrs.get(name) == 0 and not names_axes(name)
        if is_off or _is_said(name, finding) or name in USUAL_SETTINGS:
            return ""
        return f"with {_owned_setting(condition, finding)}"
    if condition.label in nodes and (named := _named(condition, nodes[condition.label], finding)) is not None:
        return named
    if condition == _UNNAMED and (skipped := _skipped(finding.case.graph.nodes, finding.case.graph)):
        return "" if _is_said(skipped, finding) else f'with "" for its optional input {skipped}'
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


def _keyword(name: str, finding: Finding) -> str:
    given = re.search(rf"\b{re.escape(name)}=[\w.'-]{{1,{LONGEST_VALUE}}}(?=[,)])", finding.case.source)
    return given[0] if given else name


def sole_expression(finding: Finding) -> str:
    """All that a program computes, if that is one short expression without layers."""
    (first, *more), lines = finding.case.statements or [range(0)], finding.case.source.splitlines()
    text = (
        re.sub(r"^[\w, ]+ = |^return ", "", lines[first.start].strip())
        if len(first) == 1 and not more
        else ""
    )
    return text if len(text) <= 64 and "self." not in text else ""


def _inseparable(finding: Finding) -> list[str]:
    """The optional operands of the first node that cannot go one by one, such as an Attention's past."""
    form, named = finding.identity, {each.name for each in finding.identity.pattern.conditions}
    (node, *more), opset = working_nodes(form.case.graph), form.case.graph.opset
    spec = schema(node.operator, opset)
    if len(more) > 1 or node.subgraphs or not spec or "operand" in named:
        return []
    given = (i for i in sorted(spec.optional - spec.parameters) if any(node.inputs[i : i + 1]))
    names = [name for name in map(spec.input_name, given) if name not in {*named, *USUAL_SETTINGS}]
    return [
        f"with {name}"
        for name in names[:2]
        if (len(names) > 1 or name == "past") and not _is_said(name, finding)
    ]


def _is_said(name: str, finding: Finding) -> bool:
    """Whether a trait names the setting. It speaks of "B" and "its zero point" for B_zero_point."""
    said = (re.sub(r"(\w+) below its zero point", r"\1 \1_zero_point", each) for each in finding.triggers)
    return any(name in each.split() for each in said)


def _is_outdone(guess: str, finding: Finding) -> bool:
    """By a trait of the same operand. Many bodies read an outer value, so any trait says more than that.

    The minimizer leaves out every input that it can, so any condition says more than an absent input.
    """
    if guess.startswith("with no ") and condition_words(finding):
        return True
    return _is_said(guess.split()[-1], finding) or bool(finding.triggers and "outer" in guess)


def _with_details(finding: Finding, phrases: list[str]) -> list[str]:
    """Add what the example and the later runs show. Without any trigger, the example itself is described."""
    if finding.gap:
        return phrases
    if any(re.search("an operand of|only constant inputs", each) for each in finding.triggers):
        phrases = [each for each in phrases if each != "with a constant operand"]
    if finding.cause == READS_UNNAMED:  # the nodes' other settings only make it show
        return finding.triggers
    if finding.minimized:
        guesses = [each for each in _particulars(finding) if not _is_outdone(each, finding)]
        phrases = [*guesses, *phrases, *_inseparable(finding)]
    phrases = [*finding.triggers, *phrases]
    constants = {
        name for each in phrases if each.startswith("with constant ") for name in re.findall(r"\w+", each)
    }
    phrases = [
        each for each in dict.fromkeys(phrases) if each and each.removeprefix("with ") not in constants
    ]
    if setting := ignored(finding):
        return [each for each in phrases if each != f"with {setting}"]
    if not phrases and (words := chain_words(finding)):
        return [words]
    return phrases or [example_words(finding)] * (
        not finding.blame or len(finding.identity.pattern.labels) == 1
    )


def _telling_first(finding: Finding) -> list[Condition]:
    return sorted(
        (each for each in finding.pattern.conditions if each.name != "config" and finding.minimized),
        key=lambda each: (
            each.name != "dtype",
            each.value == "constant",
            each.value == "set",
            each.key,
            each,
        ),
    )


def condition_words(finding: Finding) -> list[str]:
    """The phrases for the conditions of a graph, without those that would tell a reader nothing."""
    phrases = (_phrase(each, finding) for each in _telling_first(finding))
    return _joined(list(dict.fromkeys(filter(None, phrases))))


def triggers(finding: Finding) -> tuple[list[str], list[str]]:
    """The conditions in words: what follows "with", the most telling first, and the other phrases."""
    if finding.is_program:
        conditions = _telling_first(finding)
        keywords = [
            _keyword(each.name, finding) for each in conditions if each.label and not sole_expression(finding)
        ]
        others = [PHRASES[each.name, each.value] for each in conditions if not each.label]
        on = [each.removeprefix("on ") for each in others if each.startswith("on ")]
        return keywords, [f"on {listed(on)}"] * bool(on) + [each for each in others if each[:3] != "on "]
    phrases = condition_words(finding)
    if finding.setup.front_end.reads_onnx:
        phrases = _with_details(finding, phrases)
    else:  # PyTorch and JAX have other names for attributes
        phrases = [each for each in phrases if not each.startswith("with ") or "dynamic" in each]
    on = [each.removeprefix("on ") for each in phrases if each.startswith("on ")]
    if len(on) > 1 and (dtype := next((each for each in on if each in map(str, ALL_DTYPES)), None)):
        on.remove(dtype)
        on[-1] += f" of type {dtype}"
    others = [each for each in phrases if each and not each.startswith(("with ", "on "))]
    with_ = [each.removeprefix("with ") for each in phrases if each.startswith("with ")]
    return with_, [f"on {listed(on)}", *others] if on else others
