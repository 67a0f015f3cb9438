"""Candidates with fewer or plainer nodes."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from corpus.failure import Failure
from corpus.graph import Graph, Node
from corpus.schema import schema
from fuzz.cut import Draft, cut, declared, draft_of, keep, with_leaves
from fuzz.minimize.editing import only_set, with_node
from fuzz.strategies.dynamic import parameters
from oracles.evaluate import Scope, Trace, evaluate

# Operators that compilers tend to implement together, plainest first. A bug that several share is filed
# under the first that shows it.
_KIN = (
    "ReduceSum ReduceMax ReduceMin ReduceMean ReduceProd ReduceL1 ReduceSumSquare ReduceL2 ReduceLogSum "
    "ReduceLogSumExp",
    "ArgMax ArgMin",
    "Add Sub Mul Div Max Min Sum Mean Pow Mod",
    "Equal Less Greater LessOrEqual GreaterOrEqual",
    "And Or Xor",
    "BitwiseAnd BitwiseOr BitwiseXor",
    "Floor Ceil Round",
    "Sin Cos Tan",
    "Softmax LogSoftmax Hardmax",
    "MaxPool AveragePool LpPool",
    "GlobalMaxPool GlobalAveragePool GlobalLpPool",
    "CumSum CumProd",
    "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss",
    "Elu Selu Celu",
)
# What stands in for a node that only has to be there.
_FILLERS = ("Identity", "Neg", "Relu")
_EARLIER = {op: family[:index] for family in map(str.split, _KIN) for index, op in enumerate(family)}


def oddity(op: str) -> int:
    return _FILLERS.index(op) if op in _FILLERS else len(_FILLERS) + len(_EARLIER.get(op, ()))


def _working(graph: Graph) -> list[Node]:
    return [node for node in graph.nodes if node.op != "Constant"]


def suspects(graph: Graph, failure: Failure) -> list[Node]:
    """The nodes that the failure points at: those whose operator it names, or that give the wrong output."""
    if failure.is_wrong_result:
        return [node for node in graph.nodes if failure.output in node.outputs]
    words = f"{failure.message} {failure.log}"
    return [node for node in _working(graph) if node.op in words]


def direct(source: Trace, failure: Failure) -> Iterator[Draft]:
    """The quick wins: one input set, one output, one node."""
    draft, graph = draft_of(source), source.graph
    if len(draft.feeds) > 1:
        yield only_set(draft, min(failure.input_set, len(draft.feeds) - 1))
    for node in suspects(graph, failure)[:3]:
        yield keep(source, [node])
    if failure.output in graph.outputs:
        yield Draft(replace(graph, outputs=declared(source, [failure.output])), draft.feeds)


def cuts(source: Trace, failure: Failure) -> Iterator[Draft]:
    """By halves first. Later nodes go first, so that the first wrong node stays, not one that complains."""
    nodes = _working(source.graph)
    fixed = parameters(source.graph)
    size = len(nodes) // 2
    while size:
        for end in range(len(nodes), 0, -size):
            chunk = nodes[max(end - size, 0) : end]
            yield cut(source, chunk)
            if size == 1 or any(name in fixed for node in chunk for name in node.outputs):
                yield cut(source, chunk, constants=False)
            if size == 1:
                yield cut(source, chunk, constants=True)
        size //= 2


def bypasses(source: Trace, failure: Failure) -> Iterator[Draft]:
    """Drop an output, give a node's readers its operand instead, or turn Constant nodes into constants."""
    graph, feeds = draft_of(source)
    yield cut(source, [node for node in graph.nodes if node.op == "Constant"])
    for name in graph.outputs:
        yield Draft(replace(graph, outputs={k: v for k, v in graph.outputs.items() if k != name}), feeds)
    fixed, made = parameters(graph), graph.producers()
    for node in _working(graph):
        result = node.outputs[0]
        for operand in dict.fromkeys(filter(None, node.inputs)):
            if result and result not in fixed and (operand in made or result not in graph.outputs):
                rest = replace(graph, nodes=tuple(each for each in graph.nodes if each is not node))
                if not any(name in graph.outputs or name in _read(rest) for name in node.outputs[1:]):
                    yield Draft(_substituted(rest, result, operand), feeds)


def _read(graph: Graph) -> set[str]:
    return {name for node in graph.nodes for name in node.reads}


def _substituted(graph: Graph, old: str, new: str) -> Graph:
    return graph.renamed(lambda name: new if name == old else name)


def bodies(source: Trace, failure: Failure) -> Iterator[Draft]:
    """Each subgraph as a model of its own, on the values of one of its runs, and then with fewer nodes."""
    graph = source.graph
    if not any(node.subgraphs for node in graph.nodes):
        return
    runs: list[tuple[Graph, Scope]] = []
    evaluate(graph, source.case.inputs[0], lambda body, scope: runs.append((body, scope)))
    for body, scope in runs[:3] + runs[3:][-1:]:
        free = {name: [scope[name].array()] for name in (*body.inputs, *body.captures())}
        outputs = {name: kind for name, kind in body.outputs.items() if name not in free}
        alone = Draft(replace(body, inputs={}, outputs=outputs), [{}])
        yield with_leaves(alone, free, {*graph.constants, *parameters(body)})
        yield with_leaves(alone, free, graph.constants)
    for node in graph.nodes:
        for key, body in node.attrs.items():
            for smaller in _smaller_bodies(body, runs) if isinstance(body, Graph) else ():
                yield with_node(draft_of(source), node, replace(node, attrs={**node.attrs, key: smaller}))


def _smaller_bodies(body: Graph, runs: list[tuple[Graph, Scope]]) -> Iterator[Graph]:
    """One node at a time becomes the constants that it gave, or else an Identity of an operand."""
    scope = next((scope for each, scope in runs if each is body), None)
    for node in _working(body):
        names = [name for name in node.outputs if name]
        stand_ins = [[Node("Identity", (operand,), (names[0],))] for operand in node.inputs if operand]
        if scope is not None:
            stand_ins.insert(
                0, [Node("Constant", (), (name,), {"value": scope[name].array()}) for name in names]
            )
        for new in stand_ins:
            if len(new) == len(names):
                edited = replace(
                    body, nodes=tuple(n for each in body.nodes for n in (new if each is node else [each]))
                )
                yield replace(edited.pruned(), inputs=body.inputs)


def plainer(source: Trace, failure: Failure) -> Iterator[Draft]:
    """Each node as an earlier one of its kin, or as a filler."""
    draft, graph = draft_of(source), source.graph
    nodes, made = _working(graph), graph.producers()
    for node in nodes:
        if len(node.outputs) > 1:
            continue
        for op in _EARLIER.get(node.op, [])[:3]:
            if spec := schema(op, graph.opset):
                attrs = {key: value for key, value in node.attrs.items() if key in spec.attributes}
                yield _swapped(source, node, replace(node, op=op, attrs=attrs))
        for op in _FILLERS[: oddity(node.op)]:
            operands = [name for name in node.inputs if name in made] or [
                name for name in node.inputs if name
            ]
            if operands:
                yield with_node(draft, node, Node(op, (operands[0],), node.outputs))
            if len(nodes) > 1 and not made.keys() & node.inputs:
                name = f"{node.outputs[0]}_in"
                arrays = [scope[node.outputs[0]].array() for scope in source.values]
                yield with_leaves(with_node(draft, node, Node(op, (name,), node.outputs)), {name: arrays}, ())


def _swapped(source: Trace, old: Node, new: Node) -> Draft:
    """Kin differ in the opset at which their axes became an input."""
    draft = draft_of(source)
    spec = schema(new.op, draft.graph.opset)
    if spec and "axes" in old.attrs and "axes" not in spec.attributes:
        name = f"{old.outputs[0]}_axes"
        draft = with_leaves(draft, {name: [np.array(old.attrs["axes"], np.int64)] * len(draft.feeds)}, [name])
        new = replace(new, inputs=(*new.inputs, name))
    return with_node(draft, old, new)


def tidy(source: Trace) -> Draft:
    """Plain names: x for inputs, y for outputs, and the spec's own names for parameters and constants."""
    graph, feeds = draft_of(source)
    wanted: dict[str, str] = {}
    for node in graph.walk():
        spec = schema(node.op, graph.opset)
        for index, name in enumerate(node.inputs):
            special = spec and (name in graph.constants or index in spec.parameters or len(spec.inputs) > 2)
            if spec and index and special and name in (*graph.inputs, *graph.constants):
                wanted.setdefault(name, spec.input_name(index).lower())
    wanted |= dict.fromkeys(graph.outputs, "y")
    names: dict[str, str] = {}

    def rename(name: str) -> str:
        if name not in names:
            stem = wanted.get(name) or (
                "x" if name in graph.inputs else "c" if name in graph.constants else "t"
            )
            names[name] = next(
                new for i in count(1) if (new := f"{stem}{i if i > 1 else ''}") not in names.values()
            )
        return names[name]

    for name in (*graph.outputs, *graph.inputs):
        rename(name)
    renamed = _anonymous(graph.renamed(rename))
    return Draft(renamed, [{rename(name): feed[name] for name in graph.inputs} for feed in feeds])


def _anonymous(graph: Graph) -> Graph:
    """Without the names of nodes, and without the domains that no node uses."""
    nodes = tuple(
        replace(
            node,
            name="",
            attrs={k: _anonymous(v) if isinstance(v, Graph) else v for k, v in node.attrs.items()},
        )
        for node in graph.nodes
    )
    used = {node.domain for node in graph.walk()}
    return replace(graph, nodes=nodes, domains={k: v for k, v in graph.domains.items() if k in used})
