"""If, Loop and Scan, against values worked out by hand."""

import numpy as np
import onnx
import pytest
from single_node import decided, run

from corpus.dtypes import BOOL, INT64
from corpus.graph import Graph, Node, TensorType
from corpus.proto import from_model
from fuzz.strategies.generator import CaseGenerator
from fuzz.strategies.options import Options
from oracles.evaluate import make_trace
from oracles.value import NoReference, Undefined

NUMBER, FLAG = TensorType(INT64, ()), TensorType(BOOL, ())


def counting(stop, scanned=False):
    """A body that adds the trip number to a total, and asks to go on while it is below `stop`."""
    nodes = (Node("Less", ("i", "stop"), ("more",)), Node("Add", ("total", "i"), ("sum",)))
    outputs = {"more": FLAG, "sum": NUMBER} | ({"i": NUMBER} if scanned else {})
    return Graph(nodes, {"i": NUMBER, "go": FLAG, "total": NUMBER}, {"stop": np.array(stop)}, outputs, 21)


def test_a_loop_without_a_condition_ignores_that_of_its_body():
    assert decided(run("Loop", 5, True, 0, body=counting(2))) == 3
    assert decided(run("Loop", 5, None, 0, body=counting(2))) == 10


def test_after_no_trips_only_the_carried_values_are_known():
    assert decided(run("Loop", 0, True, 7, body=counting(2))) == 7
    with pytest.raises(Undefined):
        run("Loop", 0, True, 7, body=counting(2, scanned=True), outputs=2)


def test_an_endless_loop_is_given_up():
    with pytest.raises(NoReference):
        run("Loop", None, True, 0, body=counting(2**62))


def test_scan_reads_and_writes_backward():
    nodes = (Node("Add", ("total", "x"), ("sum",)), Node("Identity", ("sum",), ("each",)))
    body = Graph(nodes, {"total": NUMBER, "x": NUMBER}, {}, {"sum": NUMBER, "each": NUMBER}, 21)
    backward = {"scan_input_directions": [1], "scan_output_directions": [1]}
    results = run("Scan", 0, [1, 2, 3], body=body, num_scan_inputs=1, outputs=2, **backward)
    assert [decided(each) for each in results] == [6, [6, 5, 3]]


def test_bodies_use_outer_values_and_keep_to_the_options():
    ops = {"If", "Loop", "Scan", "Add", "Less"}
    source = CaseGenerator(Options.checked(ops, max_nodes=6), 0)
    graphs = [source[index].case.graph for index in range(60)]
    assert all(len(graph.operators()) <= 6 and set(graph.operators()) <= ops for graph in graphs)
    nodes = [node for graph in graphs for node in graph.walk()]
    assert {node.op for node in nodes if any(body.captures() for body in node.subgraphs)} == {
        "If",
        "Loop",
        "Scan",
    }


def test_the_declared_shape_of_an_if_admits_the_branch_that_is_not_taken():
    text = """<ir_version: 8, opset_import: ["": 18]> g (bool c) => (float[] y) { y = If(c) <
        then_branch = a() => (float[?,?] t) { t = Constant<value = float[1,2] {1, 2}>() },
        else_branch = b() => (float[?,?] e) { e = Constant<value = float[1,1] {3}>() }> }"""
    trace = make_trace(from_model(onnx.parser.parse_model(text)), [{"c": np.array(True)}])
    assert trace.graph.outputs["y"].shape == (1, None)
