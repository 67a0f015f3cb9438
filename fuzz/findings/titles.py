"""The title of a finding: one sentence with its operators, what triggers the failure, and its effect."""

import re
from dataclasses import replace
from itertools import product

from onnx import defs

from corpus.finding import Finding
from corpus.microsoft import MICROSOFT
from corpus.operators import DECOMPOSITIONS, EDIT_SEQUENCES, IDLE, ON_SEQUENCES, QUANTIZERS
from corpus.pattern import Condition, op_of
from fuzz.findings.effects import (
    IN_WRONG_ORDER,
    WRONG_VALUES,
    effect,
    later_output,
    shows_in_a_shape,
    whole_clause,
)
from fuzz.findings.examples import example_words
from fuzz.findings.phrases import ignored
from fuzz.findings.traits import LONGEST_CHAIN
from fuzz.findings.triggers import sole_expression, triggers
from fuzz.graphs.queries import leaf_arrays
from fuzz.grouping.patterns import labelled
from fuzz.programs.outline import Outline
from reports.rendering import one_line
from reports.wording import listed

_LONGEST_SUBJECT, _LONGEST, _LONGEST_WITH_CAUSE = 56, 120, 170
_ROOM_FOR_TWO_TRIGGERS = 20  # further characters, in a title that quotes no error
# Calls that mostly just prepare an operand.
_INCIDENTAL = {"x.to", "x.unbind", "x.unsqueeze", "torch.arange", "torch.tensor", "jnp.array", "jnp.arange"}
_COMPILERS = {
    "torch-compile": "torch.compile",
    "torch-aoti": "AOTInductor",
    "torch-onnx": "torch.onnx.export",
    "torch-eager": "Eager mode",
    "executorch": "ExecuTorch",
    "openvino": "OpenVINO",
    "tvm": "TVM",
    "xla": "jax.jit",
    "litert": "LiteRT",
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
_IDLE = f"(?:{'|'.join(IDLE)})"
_CALLS = {"getitem": "indexing", "setitem": "an indexed write", "apply": "a custom Function"}


def _calls(source: str) -> list[str]:
    """The functions, methods and operators in the case's own function."""
    body = re.split(r"def (?:forward|model)\(.*\n", source)[-1]
    found = re.findall(
        r"(?:torch\.|F\.|jnp\.|jax\.|lax\.)[\w.]+(?=\()|(?<=\.)\w+(?=\()|(?<=\S )[-+*/%@<>&|^]+(?= )", body
    )
    calls = [each if "." in each else f"x.{each}" if each[0].isalpha() else f"a {each} b" for each in found]
    calls += ["x[index]"] * bool(re.search(r"[\w)]\[[a-z]", body))
    return list(dict.fromkeys([each for each in calls if each not in _INCIDENTAL] or calls))


def _python_subject(finding: Finding) -> str:
    """Empty for a finding that is not told in PyTorch's terms."""
    if finding.is_program and (expression := sole_expression(finding)):
        return expression
    if finding.is_program:
        outline = Outline.parse(finding.case.source)
        ordered = [*(outline.operators() if outline else ()), *sorted(finding.pattern.labels)]
        calls = [_CALLS.get(each, each) for each in dict.fromkeys(ordered) if each in finding.pattern.labels]
    else:
        calls = [] if finding.gap else _calls(finding.setup.source or "")
    return f"the chain from {calls[0]} to {calls[-1]}" if len(calls) > 4 else listed(calls)


def _layer(finding: Finding) -> str:
    """The name of the layer that a long pattern spells out, or an empty string."""
    if not finding.minimized or len(finding.pattern.labels) <= LONGEST_CHAIN:
        return ""
    return next((name for name, parts in DECOMPOSITIONS.items() if parts <= finding.pattern.ops), "")


def _quantized_operator(finding: Finding) -> str:
    """The one operator of a pattern whose other nodes dequantize its operands and quantize its result."""
    inner = [each for each in finding.pattern.labels if op_of(each) not in (*QUANTIZERS, *IDLE)]
    edges = {(op_of(first), op_of(second)) for first, second in finding.pattern.edges}
    op = inner[0] if len(inner) == 1 else ""
    return op if {("DequantizeLinear", op), (op, "QuantizeLinear")} <= edges else ""


def _bystander(finding: Finding) -> str:
    """Words for an operator that the failure needs although it shares no tensor with the wrong nodes."""
    if finding.is_program or finding.gap or not finding.minimized:
        return ""
    graph, labels = finding.case.graph, labelled(finding.case.graph)
    apart = [node for node, label in labels.items() if label not in finding.pattern.labels]
    if not (node := min(apart, key=lambda each: each.op in IDLE, default=None)):
        return ""
    follows = any(labels.get(each) in finding.pattern.labels for each in graph.ancestors(node.reads))
    return f"if a later {node.op} uses the result" if follows else f"beside an unconnected {node.op}"


def _idle_sources(finding: Finding, subject: str) -> list[str]:
    """An idle node that feeds another could not go, so it is a trigger if the subject leaves it out."""
    graph = finding.identity.case.graph
    readers = (node for node in graph.nodes if node.op not in (*IDLE, "Shape"))
    pairs = ((graph.producers().get(name), node) for node in readers for name in node.inputs)
    return [
        f"{'an' if source.op == 'Identity' else 'a'} {source.op} before {node.op}"
        for source, node in pairs
        if source and source.op in IDLE and source.op not in re.findall(r"\w+", subject)
    ][:1]


def _graph_subject(finding: Finding) -> str:
    def short(text: str) -> str:
        return re.sub(rf"{MICROSOFT}\.(\w+)", lambda name: name[0] if defs.has(name[1]) else name[1], text)

    is_read = shows_in_a_shape(finding)
    if is_read and finding.identity.pattern.ops <= finding.pattern.ops:  # or the script would lack some
        finding = finding.identity
    chains, nodes = short(re.sub(r"#\d+", "", finding.pattern.graph)), finding.case.graph.nodes
    if layer := _layer(finding):
        return f"A decomposed {layer}"
    if finding.case.graph.operators() == ["Identity"] and any(
        each.name == "Constant" for each in finding.pattern.conditions
    ):
        return "Constant"
    if len(chains) <= _LONGEST_SUBJECT and "," not in chains:
        # After one operator, an idle node shows that a reader is needed. After two, it takes room.
        if sum(each not in IDLE for each in chains.split(" -> ")) > 1:
            chains = re.sub(rf"( -> {_IDLE})+$", "", chains)
        return re.sub(rf"( -> ({'|'.join((*IDLE, 'Shape'))}))+$", "", chains) if is_read else chains
    has_several_at_work = sum(node.operator not in ("Constant", *IDLE) for node in nodes) > 1
    left_out = ("Constant", *IDLE * bool(finding.pattern.edges and has_several_at_work))
    ops = [short(node.operator) for node in nodes if node.operator not in left_out] or [chains]
    kinds = list(dict.fromkeys(ops))
    if len(ops) == len(kinds) == 2 and not finding.pattern.edges:
        return " beside ".join(kinds)
    if quantized := _quantized_operator(finding):
        return f"{short(quantized)} between DequantizeLinear and QuantizeLinear"
    if len(kinds) == 1:
        return f"A pattern of several {kinds[0]} nodes"
    # No input or output is a sequence, so some nodes only make one and read it.
    at_work = [each for each in kinds if each not in ON_SEQUENCES - EDIT_SEQUENCES]
    if len(at_work) == 1 and {each.label for each in finding.pattern.conditions} - {""} == {*at_work}:
        return at_work[0]
    if len(kinds) > 3:
        kinds = at_work
    edges = {(short(op_of(first)), short(op_of(second))) for first, second in finding.pattern.edges}
    if len(kinds) == 2 == sum(op in kinds for op in ops) and tuple(kinds) in edges:
        return " -> ".join(kinds)
    is_short = 1 < len(kinds) <= 3
    return f"A pattern of {listed(kinds)}" if is_short else f"The pattern from {ops[0]} to {ops[-1]}"


def _lone_constant(finding: Finding) -> str:
    """The subject if all that fails is an empty constant, which an Identity only passes on."""
    if finding.is_program or finding.case.graph.operators() != ["Identity"] or finding.case.graph.inputs:
        return ""
    needed = {each for each in finding.pattern.conditions if each.name not in ("config", "operand")}
    return "An empty constant" if needed == {Condition("shape", "empty")} else ""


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
    with_, others = triggers(replace(finding, pattern=replace(finding.pattern, conditions=needed)))
    trigger = " ".join([*[f"with {listed(with_[:2])}"] * bool(with_), *others])
    dtypes = list(dict.fromkeys(each.dtype.name for each in leaf_arrays(finding)))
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
    return f"{subject} {example_words(finding)} is not supported"


def title(finding: Finding) -> str:
    """Where room is short, the least telling conditions go first. An error's words are whole or absent."""
    if finding.gap:
        return one_line(_gap_title(finding))
    failure, (with_, others) = finding.failure, triggers(finding)
    culprit = (finding.within or finding.blame or "").rpartition(" and ")[2]
    place = [f"in {_PLACES.get(culprit, culprit)}"] * bool(culprit)
    if finding.pattern.config and (finding.is_program or not finding.blame):
        place.append(f"({failure.config})")
    python, setting = _python_subject(finding), ignored(finding)
    if not python and (bystander := _bystander(finding)):
        place.append(bystander)
    does = f"ignores {setting}" if setting else effect(finding)
    if not (setting or python) and (output := later_output(finding)) and f"the output {output}" not in with_:
        does += f" for {output}"
    if constant := _lone_constant(finding):
        with_, others = [], []
    if not python and finding.minimized and not finding.is_program:
        with_ = [*_idle_sources(finding, _graph_subject(finding)), *with_]
    has_words = failure.kind in ("error", "invalid-model")
    # A trigger says more than the way in which values are wrong.
    effects = dict.fromkeys((does, does.replace(IN_WRONG_ORDER, WRONG_VALUES)))
    for kept, does in product(range(min(len(with_), 3), -1, -1), effects):
        # "With no bias and a mask" could be read as having neither, and so it is with a default.
        named = sorted(with_[:kept], key=lambda each: each.startswith(("no ", "the default ")))
        trigger = [*[f"with {listed(named)}"] * bool(kept), *others]
        if python:
            compiler = _COMPILERS.get(finding.pattern.backend, finding.pattern.backend)
            verb = {"error": "fails on", "invalid-model": "writes an invalid model for"}.get(failure.kind)
            words = [compiler, verb or f"{does} for", python, *trigger, *place]
        else:
            words = [constant or _graph_subject(finding), *trigger, does, *place]
        room = _LONGEST + _ROOM_FOR_TWO_TRIGGERS * (kept == 2 and not has_words)
        if len(head := " ".join(words)) <= room or kept <= 1:
            break
    cause = whole_clause(failure.message, _LONGEST_WITH_CAUSE - len(head) - 2) if has_words else ""
    return one_line(f"{head}: {cause}" if cause else head)
