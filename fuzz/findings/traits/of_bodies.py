"""The traits of the bodies of an If, a Loop or a Scan."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from corpus.graph import Graph, Node
from corpus.operators import IDLE
from fuzz.findings.traits.trait import Trait
from fuzz.graphs.bodies import body_runs, constants_in
from fuzz.graphs.cut import Draft, with_leaves
from fuzz.grouping.causes import ITERATION_NUMBER
from fuzz.grouping.conditions import NodeInCase
from oracles.evaluate import Scope
from oracles.value import is_internal


def _computing(body: Graph, result: str, op: str, operand: str) -> Graph:
    """The body returns op(operand) in the place of `result`. A Max has that operand twice."""
    node = Node(op, (operand,) * (2 if op == "Max" else 1), (f"{result}_computed",))
    outputs = {node.outputs[0] if name == result else name: kind for name, kind in body.outputs.items()}
    return replace(replace(body, nodes=(*body.nodes, node), outputs=outputs).pruned(), inputs=body.inputs)


def _cures(at: NodeInCase, key: str, result: str) -> Iterator[Draft]:
    """An optimizer may remove an Identity, and it would fold any node that reads a constant."""
    body = at.node.attrs[key]
    constant = constants_in(body).get(result)
    for op in ("Identity", "Max"):
        operand = result if constant is None else f"{result}_given"
        draft = at.edited(attrs={**at.node.attrs, key: _computing(body, result, op, operand)})
        yield draft if constant is None else with_leaves(draft, {operand: [constant] * len(draft.feeds)}, ())


def uncomputed(node: Node) -> Iterator[tuple[str, str, str]]:
    """Each result of a body that no node computes: its attribute, its name, and words for a title."""
    for key, body in node.attrs.items():
        for position, name in enumerate(body.outputs) if isinstance(body, Graph) else ():
            if name in constants_in(body):
                what = "a constant"
            elif name in body.inputs:
                what = "its condition as it is" if node.op == "Loop" and not position else "its own input"
            elif name not in body.producers():
                what = "an outer value"
            else:
                continue
            yield key, name, f"with a body that returns {what}"


def uncomputed_results(at: NodeInCase) -> Iterator[Trait]:
    """An importer may expect a node behind each result of a body."""
    is_rare = at.node.op == "Scan"  # whose body is a cell that computes all its results
    for key, name, phrase in uncomputed(at.node):
        cures, unless = list(_cures(at, key, name)), f"a node of the body computes {name}"
        yield Trait(phrase, unless, cures, is_spelling=True, is_rare=is_rare)


def unread_scan_inputs(at: NodeInCase) -> Iterator[Trait]:
    """An optimizer may remove such an input, although it sets the number of iterations."""
    if at.node.op != "Scan":
        return
    body = at.node.attrs["body"]
    read = {*body.outputs, *(name for node in body.nodes for name in node.reads)}
    scanned = list(body.inputs)[-at.node.attrs["num_scan_inputs"] :]
    if read.isdisjoint(scanned):
        kind, copy = body.inputs[scanned[0]], Node("Identity", (scanned[0],), ("row_read",))
        reading = replace(body, nodes=(*body.nodes, copy), outputs={**body.outputs, "row_read": kind})
        graph, feeds = at.edited(
            attrs={**at.node.attrs, "body": reading}, outputs=(*at.node.outputs, "rows_read")
        )
        cure = Draft(replace(graph, outputs={**graph.outputs, "rows_read": kind}), feeds)
        phrase, unless = "with a body that reads no scanned input", f"the body also returns {scanned[0]}"
        yield Trait(phrase, unless, [cure], cause="unread scan input", is_spelling=True, is_rare=True)


def iteration_number(at: NodeInCase) -> Iterator[Trait]:
    """An importer may give it another rank or type than a scalar int64. In one iteration, it is 0."""
    if at.node.op != "Loop":
        return
    body = at.node.attrs["body"]
    number = next(iter(body.inputs))
    runs_once = sum(each is body for each, _ in body_runs(at.trace)) <= 1
    if runs_once and any(number in node.reads for node in body.nodes):
        fixed = body.renamed(lambda name: "first_iteration" if name == number else name)
        zero = Node("Constant", (), ("first_iteration",), {"value": np.array(0)})
        fixed = replace(fixed, nodes=(zero, *fixed.nodes), inputs=body.inputs)
        cures = [at.edited(attrs={**at.node.attrs, "body": fixed})]
        phrase, unless = "with a body that reads the iteration number", f"a constant stands for {number}"
        yield Trait(phrase, unless, cures, cause=ITERATION_NUMBER, is_spelling=True)


def shared_results(at: NodeInCase) -> Iterator[Trait]:
    """An optimizer that removes or renames a tensor may forget that it is also a result of the body."""
    for key, body in at.node.attrs.items():
        for node in body.nodes if isinstance(body, Graph) else ():
            name, *more = node.outputs
            if not more and name in body.outputs and any(name in each.reads for each in body.nodes):
                copy = replace(node, outputs=(f"{name}_again",))
                outputs = {copy.outputs[0] if k == name else k: kind for k, kind in body.outputs.items()}
                apart = replace(body, nodes=(*body.nodes, copy), outputs=outputs)
                cures = [at.edited(attrs={**at.node.attrs, key: apart})]
                phrase = "with a body that reads one of its own results"
                yield Trait(phrase, f"the body computes {name} twice", cures, is_spelling=True)


def _passed_on(node: Node, scope: Scope) -> str:
    """The operand that is equal to the node's only result, or an empty string."""
    if len(node.outputs) != 1 or node.op in IDLE or is_internal(result := scope[node.outputs[0]]):
        return ""
    alike = (name for name in node.inputs if name and not is_internal(scope[name]))
    equal = (name for name in alike if np.array_equal(scope[name].data, result.data))
    return next((name for name in equal if scope[name].dtype == result.dtype), "")


def needless_nodes(at: NodeInCase) -> Iterator[Trait]:
    """An optimizer that removes a node which does nothing may leave a result of the body without a node."""
    scopes = dict(body_runs(at.trace, untaken=True)) if at.node.subgraphs else {}
    for key, body in at.node.attrs.items():
        for node in body.nodes if isinstance(body, Graph) and body in scopes else ():
            if node.outputs[0] in body.outputs and (operand := _passed_on(node, scopes[body])):
                bodies = (_computing(body, node.outputs[0], op, operand) for op in ("Max", "Abs"))
                cures = [at.edited(attrs={**at.node.attrs, key: each}) for each in bodies]
                phrase = f"with a body whose {node.op} changes nothing"
                yield Trait(phrase, f"another node stands for the {node.op}", cures, is_spelling=True)


#: The most telling comes first.
BODY_TRAITS = (unread_scan_inputs, iteration_number, shared_results, needless_nodes, uncomputed_results)
