"""How a title describes an example: its settings, or else its subgraph or its operands."""

import re

from corpus.dtypes import BOOL, LOW_BIT
from corpus.finding import Finding
from corpus.graph import Graph, Node, SequenceType, TensorType
from corpus.operators import BROADCASTING, IDLE, TYPE_ATTRIBUTES, USUAL_SETTINGS, VARIADIC
from corpus.schema import Schema, schema
from fuzz.findings.severity import quantizes
from fuzz.findings.traits.of_bodies import uncomputed
from fuzz.graphs.queries import leaf_arrays, reshapes_a_state, working_nodes
from fuzz.grouping.case_conditions import EmptyTensor
from fuzz.grouping.causes import SATURATION
from fuzz.grouping.sites import EMPTY
from reports.wording import attribute, listed

LONGEST_VALUE, _LONGEST_EQUATION = 24, 40


def setting_words(node: Node, name: str, graph: Graph) -> str:
    """An attribute or an input, with its value if that is short and fixed."""
    spec = schema(node.operator, graph.opset)
    given = (
        {spec.input_name(i): each for i, each in enumerate(node.inputs) if i in spec.parameters}
        if spec
        else {}
    )
    value = node.attrs.get(name, graph.constants.get(given.get(name, "")))
    text = "" if value is None else attribute(name, value.tolist() if hasattr(value, "tolist") else value)
    if name == "equation":
        return f"{name}={text}" if len(text) <= _LONGEST_EQUATION else name
    word = text.strip('"')
    if 0 < len(text) <= LONGEST_VALUE:
        return f"{name}={word}"
    return f"non-default {name}" if name in node.attrs else name


def _body_words(node: Node, is_culprit: bool) -> str:
    if is_culprit and node.op == "Loop" and len(node.outputs) > len(node.inputs[2:]):
        return "with a scan output"
    inner = list(dict.fromkeys(op for body in node.subgraphs for op in body.operators() if op not in IDLE))
    if is_culprit:
        idle = [phrase for *_, phrase in uncomputed(node)] or ["with a body that only passes on values"]
        return f"with {listed(inner[:2])} in its body" if inner else idle[-1]
    if inner:
        return f"with {listed(inner[:2])} in the {node.op}'s body"
    results = (kind for body in node.subgraphs for kind in body.outputs.values())
    passed = "a sequence" if any(isinstance(each, SequenceType) for each in results) else "values"
    return f"with {'an' if node.op == 'If' else 'a'} {node.op} that only passes on {passed}"


def _source_of_type(finding: Finding, node: Node, spec: Schema) -> str:
    """The operand whose type the result should have had, if that is not the first."""
    if finding.failure.kind != "dtype":
        return ""
    wanted = finding.types[finding.failure.output].dtype
    alike = [i for i, name in enumerate(node.inputs) if name and finding.types[name].dtype == wanted]
    # An operand that has the result's type constraint comes before one that has its type by chance.
    constrained = [i for i in alike if spec.input_types[i : i + 1] == spec.output_types[:1]]
    position = next(iter(constrained or alike), 0)
    return f"with {wanted} {spec.input_name(position)}" if position else ""


def _settings(node: Node, graph: Graph, with_numbers: bool) -> list[str]:
    """The attributes that differ from their defaults, and that are short enough to be shown."""
    spec = schema(node.operator, graph.opset)
    names = [
        name
        for name, value in (spec.non_default(node.attrs) if spec else {}).items()
        if spec
        and node.operator != "Constant"
        and name not in USUAL_SETTINGS
        and (
            isinstance(value, str) or name in TYPE_ATTRIBUTES or (with_numbers and name not in spec.required)
        )
    ]
    names = [name for name in names if name.rpartition("_")[0] not in names]  # such as activation_alpha
    return [each for name in names if "=" in (each := setting_words(node, name, graph))]


def chain_words(finding: Finding) -> str:
    """For a chain without conditions: an unusual type that its error names, or else how it is wired."""
    dtypes = {kind.dtype.name for kind in finding.types.values()} - {"float32", "int64"}
    named = sorted(dtypes.intersection(re.findall(r"\w+", finding.failure.message)))
    return f"on {listed(named)}" if named and len(finding.pattern.labels) > 1 else _wiring_words(finding)


def _wiring_words(finding: Finding) -> str:
    """A reader takes "Pad -> Conv" for a padded input, so a title must say if the weights are meant."""
    graph = finding.case.graph
    made = {name: node for name, node in graph.producers().items() if node.op not in ("Constant", *IDLE)}
    for node in (each for each in graph.nodes if each.op not in BROADCASTING | VARIADIC):
        spec = schema(node.operator, graph.opset)
        fed = [position for position, name in enumerate(node.inputs) if name in made]
        if spec and fed and fed[0] and not spec.variadic and len(working_nodes(graph)) == 2:
            return f"with the result of {made[node.inputs[fed[0]]].op} as {spec.input_name(fed[0])}"
    return ""


def returned_output(finding: Finding) -> str:
    """For an error that needs a later output of its node. The minimizer would have preferred the first."""
    graph, node = finding.case.graph, finding.case.graph.nodes[finding.culprit]
    spec = schema(node.operator, graph.opset)
    position = next((index for index, name in enumerate(node.outputs) if name in graph.outputs), 0)
    if spec and 0 < position < len(spec.outputs) and not node.subgraphs and finding.failure.kind == "error":
        return f"with the output {spec.outputs[position]}"
    return ""


def passed_output(finding: Finding) -> str:
    """A reader takes "A -> B" for the first output of A, so a title must say if B reads a later one."""
    graph = finding.case.graph
    read = {name for node in graph.nodes if node.op not in IDLE for name in node.reads}
    for node in (each for each in graph.nodes if not each.subgraphs):
        spec = schema(node.operator, graph.opset)
        for formal, name in zip(spec.outputs[1:] if spec else (), node.outputs[1:]):
            if name in read and node.outputs[0] not in read:
                return f"with {node.op}'s output {formal}{_later_role(name, graph)}"
    return ""


def _later_role(name: str, graph: Graph) -> str:
    """The words " as W" if a tensor is read as the weights, and none if it is a first operand."""
    for node in (each for each in graph.nodes if each.op not in BROADCASTING | VARIADIC):
        spec = schema(node.operator, graph.opset)
        if spec and not spec.variadic and name in node.inputs[1:]:
            return f" as {spec.input_name(node.inputs.index(name, 1))}"
    return ""


def example_words(finding: Finding) -> str:
    """For a failure that needs no condition: what there is to say about the node that fails."""
    graph, node = finding.case.graph, finding.case.graph.nodes[finding.culprit]
    # The minimizer does away with subgraphs first, so one that is left matters more than a later node.
    if container := next((each for each in (node, *graph.nodes) if each.subgraphs), None):
        if reshapes_a_state(container, finding.types):
            return "with a carried value that changes its shape"
        return _body_words(container, container is node)
    spec = schema(node.operator, graph.opset)
    if finding.cause == SATURATION:  # which no setting is to blame for
        return _operands(finding)
    if spec and (source := _source_of_type(finding, node, spec)):
        return source
    if any(0 in (kind.shape or ()) for name, kind in finding.types.items() if name in graph.producers()):
        return EmptyTensor().words(EMPTY, finding)  # no condition, since each edit without it was invalid
    if output := returned_output(finding):
        return output
    absent = spec.attributes.keys() - node.attrs.keys() if spec else ()
    if missed := sorted(each for each in absent if f'"{each}"' in finding.failure.message):
        return f"without {missed[0]}"
    # An optional attribute that is left may only keep the node valid, and an error has words of its own.
    tells = finding.gap or finding.failure.kind != "error"
    if settings := [words for each in (node, *graph.nodes) for words in _settings(each, graph, tells)]:
        return f"with {listed(list(dict.fromkeys(settings))[:2])}"
    # A kernel may be wrong only for some values of a required size, or only for some shapes.
    sizes = sorted(name for name in (spec.required if spec and tells else ()) if name.endswith("size"))
    return " ".join([*(f"with {setting_words(node, name, graph)}" for name in sizes[:1]), _operands(finding)])


def _operands(finding: Finding) -> str:
    arrays = leaf_arrays(finding)[: len(finding.case.graph.inputs) or None]
    arrays = [each for each in leaf_arrays(finding) if each.dtype in LOW_BIT] or arrays
    if quantizes(finding.case.graph) and finding.failure.kind == "value":  # the scales would say nothing
        arrays = [
            each for each in arrays if each.itemsize == 1 and each.ndim and each.dtype != BOOL
        ] or arrays
    if finding.cause == SATURATION and arrays:  # which no shape is to blame for
        return f"on {arrays[0].dtype}"
    kinds = [
        str(TensorType.of(each))
        for each in sorted(arrays, key=lambda each: -each.ndim)
        if each.ndim or len(arrays) < 3
    ]
    return f"on {listed(list(dict.fromkeys(kinds))[:2])}" if kinds else ""
