"""The title of a finding: one sentence with its operators, what triggers the failure, and its effect."""

import re
from dataclasses import replace

from onnx import defs

from corpus.dtypes import ALL_DTYPES
from corpus.finding import Finding
from corpus.graph import Array, Graph, Node, TensorType
from corpus.microsoft import MICROSOFT
from corpus.operators import IDLE, TYPE_ATTRIBUTES
from corpus.pattern import Condition
from corpus.schema import schema
from fuzz.findings.effects import effect, shows_in_a_shape, whole_clause
from fuzz.findings.severity import has_huge_values
from fuzz.graphs.queries import working_nodes
from fuzz.grouping.case_conditions import type_class
from fuzz.grouping.conditions import kind_for
from fuzz.grouping.node_conditions import Setting
from fuzz.grouping.patterns import labelled
from fuzz.grouping.program_patterns import PHRASES
from fuzz.programs.outline import Outline
from reports.rendering import one_line
from reports.wording import attribute, listed

_LONGEST, _LONGEST_WITH_CAUSE, _LONGEST_VALUE = 120, 150, 24
# Calls that mostly just prepare an operand.
_INCIDENTAL = {"x.to", "x.unbind", "x.unsqueeze", "torch.arange", "torch.tensor"}
_COMPILERS = {
    "torch-compile": "torch.compile",
    "torch-aoti": "AOTInductor",
    "torch-onnx": "torch.onnx.export",
    "torch-eager": "Eager mode",
    "executorch": "ExecuTorch",
    "openvino": "OpenVINO",
    "tvm": "TVM",
}
# What is at fault if the failure goes away with one of these options, or shows only in this stage.
_PLACES = {
    "cpp.simdlen": "vectorized code",
    "cpp.enable_loop_tail_vec": "a vectorized loop",
    "max_fusion_size": "a fused kernel",
    **dict.fromkeys(("inductor", "Inductor's lowering or code generation"), "Inductor"),
}
_WHOLLY_MISSING, _NO_KERNEL = (
    r"operators are not supported|No conversion rule",
    r"implementation for|find kernel",
)
_CALLS = {"getitem": "indexing", "setitem": "an indexed write", "apply": "a custom Function"}


def _setting(node: Node, name: str, graph: Graph) -> str:
    """An attribute or an input, with its value if that is short and fixed."""
    spec = schema(node.operator, graph.opset)
    given = (
        {spec.input_name(i): each for i, each in enumerate(node.inputs) if i in spec.parameters}
        if spec
        else {}
    )
    value = node.attrs.get(name, graph.constants.get(given.get(name, "")))
    text = "" if value is None else attribute(name, value.tolist() if hasattr(value, "tolist") else value)
    return f"{name}={text.strip(chr(34))}" if 0 < len(text) <= _LONGEST_VALUE else name


def _arrays(finding: Finding) -> list[Array]:
    return [*finding.case.inputs[finding.failure.input_set].values(), *finding.case.graph.constants.values()]


def _phrase(condition: Condition, finding: Finding) -> str:
    nodes = {label: node for node, label in labelled(finding.case.graph).items()}
    is_setting = isinstance(kind_for(condition), Setting) and condition.name not in TYPE_ATTRIBUTES - {"to"}
    if is_setting and condition.label in nodes:
        return f"with {_setting(nodes[condition.label], condition.name, finding.case.graph)}"
    if condition == Condition("values", "huge") and not has_huge_values(finding):
        return "at the limits of an 8-bit type"
    words = kind_for(condition).words(condition, finding)
    if condition.name == "dtype" and words:
        dtypes = (each.dtype for each in _arrays(finding) if type_class(each.dtype) == condition.value)
        return next((f"on {each}" for each in dtypes), words)
    return words


def _example(finding: Finding) -> str:
    """For a failure that needs no condition: what there is to say about the node that fails."""
    graph, node = finding.case.graph, finding.case.graph.nodes[finding.culprit]
    if bodies := node.subgraphs:
        inner = list(dict.fromkeys(op for body in bodies for op in body.operators()))
        return f"with {listed(inner[:2])} in its body" if inner else "with a body that only passes values on"
    spec = schema(node.operator, graph.opset)
    absent = spec.attributes.keys() - node.attrs.keys() if spec else ()
    if missed := sorted(each for each in absent if f'"{each}"' in finding.failure.message):
        return f"without {missed[0]}"
    names = [
        name
        for name in node.attrs
        if spec
        and (name not in spec.required or isinstance(node.attrs[name], str))
        and repr(node.attrs[name]) != repr(spec.defaults.get(name))
    ]
    if settings := [each for name in names if "=" in (each := _setting(node, name, graph))]:
        return f"with {listed(settings[:2])}"
    return _operands(finding)


def _operands(finding: Finding) -> str:
    arrays = _arrays(finding)[: len(finding.case.graph.inputs) or None]
    kinds = [
        str(TensorType.of(each))
        for each in sorted(arrays, key=lambda each: -each.ndim)
        if each.ndim or len(arrays) < 3
    ]
    return f"on {listed(list(dict.fromkeys(kinds))[:2])}" if kinds else ""


def _keyword(name: str, finding: Finding) -> str:
    given = re.search(rf"\b{re.escape(name)}=[\w.'-]{{1,{_LONGEST_VALUE}}}(?=[,)])", finding.case.source)
    return given[0] if given else name


def _expression(finding: Finding) -> str:
    """All that a program computes, if that is one short expression without layers."""
    (first, *more), lines = finding.case.statements or [range(0)], finding.case.source.splitlines()
    text = (
        re.sub(r"^[\w, ]+ = |^return ", "", lines[first.start].strip())
        if len(first) == 1 and not more
        else ""
    )
    return text if len(text) <= 64 and "self." not in text else ""


def _left_out(finding: Finding) -> list[str]:
    """An input that is skipped before a later one. The minimizer cannot always prove an error needs it."""
    graph, is_stated = finding.case.graph, Condition("inputs", "unnamed") in finding.pattern.conditions
    node = graph.nodes[finding.culprit]
    spec = schema(node.operator, graph.opset)
    if is_stated or finding.gap or finding.failure.is_wrong_result or not spec or "" not in node.inputs:
        return []
    return [f"with no {spec.input_name(node.inputs.index(''))}"]


def _triggers(finding: Finding) -> tuple[list[str], list[str]]:
    """The conditions in words: what follows "with", the most telling first, and the other phrases."""
    conditions = sorted(
        (each for each in finding.pattern.conditions if each.name != "config" and finding.minimized),
        key=lambda each: (
            each.name != "dtype",
            each.value == "constant",
            each.value == "set",
            each.key,
            each,
        ),
    )
    if finding.is_program:
        keywords = [
            _keyword(each.name, finding) for each in conditions if each.label and not _expression(finding)
        ]
        others = [PHRASES[each.name, each.value] for each in conditions if not each.label]
        on = [each.removeprefix("on ") for each in others if each.startswith("on ")]
        return keywords, [f"on {listed(on or [''])}"] * bool(on) + [
            each for each in others if each[:3] != "on "
        ]
    phrases = list(dict.fromkeys(filter(None, (_phrase(each, finding) for each in conditions))))
    if not finding.setup.front_end.reads_onnx:  # PyTorch has other names for attributes
        phrases = [each for each in phrases if not each.startswith("with ") or "dynamic" in each]
    elif "It passes with" in finding.notes.get("opset", ""):
        phrases.append(f"at opset {finding.case.graph.opset}")
    if finding.minimized and finding.setup.front_end.reads_onnx:
        phrases += _left_out(finding)
    if not phrases and not (finding.blame or finding.gap or finding.setup.source):
        phrases = [_example(finding)]
    on = [each.removeprefix("on ") for each in phrases if each.startswith("on ")]
    if len(on) > 1 and on[0] in map(str, ALL_DTYPES):
        on = [*on[1:-1], f"{on[-1]} of type {on[0]}"]
    others = [each for each in phrases if each and not each.startswith(("with ", "on "))]
    with_ = [each.removeprefix("with ") for each in phrases if each.startswith("with ")]
    return with_, [f"on {listed(on)}", *others] if on else others


def _calls(source: str) -> list[str]:
    """The functions, methods and operators in `forward`."""
    body = source.partition("def forward")[2].partition("\n")[2]
    found = re.findall(r"(?:torch\.|F\.)[\w.]+(?=\()|(?<=\.)\w+(?=\()|(?<=\S )[-+*/%@<>&|^]+(?= )", body)
    calls = [each if "." in each else f"x.{each}" if each[0].isalpha() else f"a {each} b" for each in found]
    calls += ["x[index]"] * bool(re.search(r"[\w)]\[[a-z]", body))
    return list(dict.fromkeys([each for each in calls if each not in _INCIDENTAL] or calls))


def _python_subject(finding: Finding) -> str:
    """Empty for a finding that is not told in PyTorch's terms."""
    if finding.is_program and (expression := _expression(finding)):
        return expression
    if finding.is_program:
        outline = Outline.parse(finding.case.source)
        ordered = [*(outline.operators() if outline else ()), *sorted(finding.pattern.labels)]
        calls = [_CALLS.get(each, each) for each in dict.fromkeys(ordered) if each in finding.pattern.labels]
    else:
        calls = [] if finding.gap else _calls(finding.setup.source or "")
    return f"the chain from {calls[0]} to {calls[-1]}" if len(calls) > 4 else listed(calls or [""])


def _graph_subject(finding: Finding) -> str:
    def short(text: str) -> str:
        return re.sub(rf"{MICROSOFT}\.(\w+)", lambda name: name[0] if defs.has(name[1]) else name[1], text)

    finding = finding.identity if shows_in_a_shape(finding) else finding
    chains, nodes = short(re.sub(r"#\d+", "", finding.pattern.graph)), finding.case.graph.nodes
    is_whole = len(finding.pattern.labels) >= len(working_nodes(finding.case.graph))
    if is_whole and len(chains) <= 48 and "," not in chains:
        return chains
    left_out = ("Constant", *IDLE * bool(finding.pattern.edges))
    ops = [short(node.operator) for node in nodes if node.operator not in left_out] or [chains]
    kinds = list(dict.fromkeys(ops))
    if len(ops) == len(kinds) == 2 and not finding.pattern.edges:
        return " beside ".join(kinds)
    if len(kinds) == 1:
        return f"A pattern of several {kinds[0]} nodes"
    return f"A pattern of {listed(kinds)}" if len(kinds) <= 3 else f"The pattern from {ops[0]} to {ops[-1]}"


def _gap_title(finding: Finding) -> str:
    """Without a condition to name, the compiler's own words may have the cause. Else the types are it."""
    if opset := re.search(r"-opset-(\d+)-", finding.id):
        return f"Opset {opset[1]} is not supported"
    if "-constant-gap-" in finding.id:
        spellings = [key for node in finding.case.graph.nodes for key in node.attrs]
        return f"Constant with {listed(spellings or ['this value'])} is not supported"
    subject, message = _graph_subject(finding), finding.failure.message
    # A constant operand is most often needed only to get past another refusal.
    needed = frozenset(each for each in finding.pattern.conditions if each.value != "constant")
    cause = whole_clause(message, _LONGEST - len(subject))
    with_, others = _triggers(replace(finding, pattern=replace(finding.pattern, conditions=needed)))
    trigger = " ".join([*[f"with {listed(with_[:2] or [''])}"] * bool(with_), *others])
    dtypes = list(dict.fromkeys(each.dtype.name for each in _arrays(finding)))
    if re.search(_WHOLLY_MISSING, message):
        return f"{subject} is not supported"
    if not trigger and set(dtypes) - {"float32"} and re.search(rf"{_NO_KERNEL}|\b(d|data ?)?type", message):
        return f"{subject} on {listed(dtypes)} is not supported"
    if not trigger and re.search(_NO_KERNEL, message):
        return f"{subject} at opset {finding.case.graph.opset} is not supported"
    if trigger and (not cause or re.search(rf"(?i){_NO_KERNEL}|not (yet )?supported|unsupported", cause)):
        return f"{subject} {trigger} is not supported"
    if cause:
        return f"{subject} {trigger or 'in this form'} is not supported: {cause}"
    return f"{subject} {_example(finding)} is not supported"


def title(finding: Finding) -> str:
    """Where room is short, the least telling conditions go first. An error's words are whole or absent."""
    if finding.gap:
        return one_line(_gap_title(finding))
    failure, (with_, others) = finding.failure, _triggers(finding)
    culprit = (finding.within or finding.blame or "").rpartition(" and ")[2]
    place = [f"in {_PLACES.get(culprit, culprit)}"] * bool(culprit)
    if finding.pattern.config and (finding.is_program or not finding.blame):
        place.append(f"({failure.config})")
    python, does = _python_subject(finding), effect(finding)
    has_words = failure.kind in ("error", "invalid-model")
    for kept in range(min(len(with_), 3), -1, -1):
        trigger = [*[f"with {listed(with_[:kept] or [''])}"] * bool(kept), *others]
        if python:
            compiler = _COMPILERS.get(finding.pattern.backend, finding.pattern.backend)
            verb = {"error": "fails on", "invalid-model": "writes an invalid model for"}.get(failure.kind)
            words = [compiler, verb or f"{does} for", python, *trigger, *place]
        else:
            words = [_graph_subject(finding), *trigger, does, *place]
        if len(head := " ".join(words)) <= _LONGEST or kept <= 1:
            break
    cause = whole_clause(failure.message, _LONGEST_WITH_CAUSE - len(head) - 2) if has_words else ""
    return one_line(f"{head}: {cause}" if cause else head)
