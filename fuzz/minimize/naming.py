"""Plain names for a minimized case, so that nothing of the model that it came from shows."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count, repeat

from corpus.graph import Feed, Graph, Node
from corpus.schema import Schema, schema
from fuzz.graphs.cut import Draft, draft_of
from fuzz.graphs.editing import leaves, map_nodes, with_copies, with_node
from fuzz.graphs.equations import with_usual_letters
from fuzz.graphs.queries import dimensions
from oracles.evaluate import Trace

_CONCAT_OPERANDS = ("x", "x_scale", "x_zero_point")  # QLinearConcat's spec calls them all "inputs"
_NO_DATA = ("cond", "condition", "indices", "y_scale")  # first operands that nobody would call x
_CLEARER = {("Loop", 0): "trip_count", ("Pow", 1): "exponent", ("ConstantOfShape", 0): "shape"}


def _formal(node: Node, index: int, spec: Schema, is_constant: bool) -> str:
    """The spec's name for an operand, or an empty string if that says no more than x."""
    formal = spec.input_name(index).lower()
    if node.op == "QLinearConcat" and index > 1:
        return _CONCAT_OPERANDS[(index - 2) % 3]
    if (node.op, index) in _CLEARER:
        return _CLEARER[node.op, index]
    if not index:
        return formal * (formal in _NO_DATA or index in spec.parameters)
    is_word = (is_constant or len(formal) > 1) and not spec.variadic
    return formal * (is_word or index in spec.parameters or len(spec.inputs) > 2)


def _roles(node: Node, body: Graph) -> dict[str, str]:
    """Names for what a body takes and returns. A tensor that it only passes on has its first role."""
    if node.op == "If":
        taken, given = (
            [],
            ["then_out" if body is node.attrs["then_branch"] else "else_out"] * len(body.outputs),
        )
    elif node.op == "Loop":
        states = len(body.inputs) - 2
        taken, given = ["i", "cond_in", *["v_in"] * states], ["cond_out", *["v_out"] * states]
    else:
        states = len(body.inputs) - node.attrs["num_scan_inputs"]
        taken, given = ["state_in"] * states, ["state_out"] * states
    results = dict(zip(body.outputs, chain(given, repeat("scan_out"))))
    own = {name: role for name, role in results.items() if name not in body.captures()}
    return own | dict(zip(body.inputs, chain(taken, repeat("scan_in"))))


def _relettered(node: Node) -> Node:
    equation = node.attrs.get("equation")
    return replace(node, attrs={"equation": with_usual_letters(equation)}) if equation else node


def as_usually_written(trace: Trace) -> Draft:
    """No attribute repeats its default, and a tensor with several roles in one node becomes one for each.

    An operand without a name of its own, as in Mul(x, x), has no role.
    """
    draft = draft_of(trace)
    for index, node in enumerate(trace.graph.nodes):
        if spec := schema(node.operator, trace.graph.opset):
            repeated = (i for i, name in enumerate(node.inputs) if name in node.inputs[:i])
            again = [i for i in repeated if node.inputs[i] in leaves(draft) and _formal(node, i, spec, False)]
            plain = replace(node, attrs=spec.non_default(node.attrs))
            draft = with_node(draft, draft.graph.nodes[index], plain)
            draft = with_copies(draft, plain, again)
    return in_order_of_use(draft.traced() or trace)


def in_order_of_use(trace: Trace) -> Draft:
    """The names of `tidy`, with inputs and constants declared in the order in which nodes read them.

    The letters of an equation are in the order of their use too.
    """
    graph = map_nodes(draft_of(trace), _relettered).graph
    order = [*(name for node in graph.nodes for name in node.reads), *graph.inputs, *graph.constants]
    inputs = {name: graph.inputs[name] for name in order if name in graph.inputs}
    constants = {name: graph.constants[name] for name in order if name in graph.constants}
    return _renamed(replace(graph, inputs=inputs, constants=constants), trace.case.inputs)


def tidy(trace: Trace) -> Draft:
    """Plain names: x for inputs, y for outputs, and the spec's own names for parameters and constants."""
    return _renamed(*draft_of(trace))


def _renamed(graph: Graph, feeds: Sequence[Feed]) -> Draft:
    wanted: dict[str, str] = {}
    for node in graph.walk():
        spec = schema(node.operator, graph.opset)
        for index, name in enumerate(node.inputs):
            if spec and name in (*graph.inputs, *graph.constants):
                wanted[name] = wanted.get(name) or _formal(node, index, spec, name in graph.constants)
        for body in node.subgraphs:
            wanted |= _roles(node, body)
    wanted |= dict.fromkeys(graph.outputs, "z" if "y" in wanted.values() else "y")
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
    renamed = _anonymous(_with_plain_dims(graph.renamed(rename)))
    return Draft(renamed, [{rename(name): feed[name] for name in graph.inputs} for feed in feeds])


def _with_plain_dims(graph: Graph) -> Graph:
    """The dynamic dimensions are called n, n2 and so on."""
    names: dict[object, str] = {old: f"n{i if i > 1 else ''}" for i, old in enumerate(dimensions(graph), 1)}
    inputs = {
        name: kind._replace(shape=kind.shape and tuple(names.get(dim, dim) for dim in kind.shape))
        for name, kind in graph.inputs.items()
    }
    return replace(graph, inputs=inputs)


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
