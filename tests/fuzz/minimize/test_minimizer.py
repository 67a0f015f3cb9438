"""Cutting, minimizing, grouping and steering, against made-up faults that cost no compiler run."""

from dataclasses import replace

import ml_dtypes
import numpy as np
import onnx
import pytest
from commands import environment
from real_compilers import findings_of, traced

from backends.host.targets import resolve
from corpus.failure import Failure
from corpus.graph import Node
from corpus.pattern import Condition, Pattern
from corpus.proto import from_model, invalidity
from corpus.report import MERELY_SLOW
from fuzz.campaign.triage import Unfiled
from fuzz.graphs.cut import Draft, cut
from fuzz.grouping.patterns import Matcher, pattern_of
from fuzz.judging.judge import Judge, Verdict
from fuzz.minimize.minimizer import Minimizer
from fuzz.strategies.generator import CaseGenerator
from fuzz.strategies.options import Options
from oracles.evaluate import make_trace

WRONG = Failure("value", "run", "wrong")


def pattern(graph, **when):
    return Pattern.from_dict(
        {"backend": "b", "graph": graph, "when": {k.replace("_", ".", 1): v for k, v in when.items()}}
    )


def test_a_cut_is_valid_and_keeps_what_is_exact_downstream():
    source = CaseGenerator(
        Options.checked(["Add", "Slice", "Concat", "Shape", "Expand"], dtypes=["int64"]), seed=1
    )
    compared = 0
    for index in range(60):
        whole = source[index]
        rest = cut(whole, whole.graph.nodes[::2]).traced()
        if rest and whole.case.decided == 1:
            assert invalidity(rest.case.model) is None
            for name in rest.graph.outputs:
                np.testing.assert_array_equal(rest.values[0][name].data, whole.values[0][name].data)
                compared += 1
    assert compared > 40


def integer_sum_without_keepdims(case):
    scope = case.values[0]
    return any(
        node.op.startswith("Reduce")
        and node.attrs.get("keepdims") == 0
        and scope[node.inputs[0]].dtype.kind in "iu"
        for node in case.graph.nodes
    )


def transpose_into_matmul(case):
    producers = case.graph.producers()
    feeding = [
        producers.get(name) for node in case.graph.nodes if node.op == "MatMul" for name in node.inputs
    ]
    return any(
        node and node.op == "Transpose" and node.outputs[0] not in case.graph.outputs for node in feeding
    )


def edge_pad_anywhere(case):
    return any(node.attrs.get("mode") == "edge" for node in case.graph.walk())


@pytest.mark.parametrize(
    ("ops", "fault", "expected"),
    [
        (
            "ReduceSum ReduceMax Add Cast",
            integer_sum_without_keepdims,
            pattern("ReduceSum", dtype="integer", ReduceSum_keepdims="0"),
        ),
        ("Transpose MatMul Relu Add", transpose_into_matmul, pattern("Transpose -> MatMul")),
        ("Pad If Add", edge_pad_anywhere, pattern("Pad", Pad_mode="edge")),
    ],
)
def test_every_case_of_one_fault_ends_at_one_small_pattern(ops, fault, expected):
    source = CaseGenerator(Options.checked(ops.split(), opset=18), seed=2)
    failing = [case for case in map(source.__getitem__, range(120)) if fault(case)][:6]
    assert len(failing) == 6
    for case in failing:
        minimizer = Minimizer(
            case, WRONG, lambda each: Verdict("failed", WRONG) if fault(each) else Verdict("passed")
        )
        assert minimizer.run()
        assert pattern_of("b", minimizer.best, minimizer.needed) == expected
        assert max(value.size for value in minimizer.best.values[0].values()) <= 8
        assert Matcher(minimizer.best).nodes(expected) == set(minimizer.best.graph.nodes)


@pytest.mark.parametrize("node", ["Gather(x, c)", "Concat<axis=0>(c, x)"])
def test_a_misread_constant_is_blamed_instead_of_its_reader(node):
    def judge(case):
        empty = any(not array.size for array in case.graph.constants.values())
        return Verdict("failed", WRONG) if empty else Verdict("passed")

    text = f"g (int64[2] x) => (int64[?] y) <int64[0] c = {{}}> {{ y = {node} }}"
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 18]> {text}')
    minimizer = Minimizer(make_trace(from_model(model), [{"x": np.arange(2)}]), WRONG, judge)
    minimizer.run()
    assert minimizer.best.graph.operators() == ["Identity"]


def test_a_constant_that_fails_by_itself_is_blamed_whatever_its_reader_says():
    def judge(case):
        failure = Failure("error", "compile", f"fails in {'_'.join(case.graph.operators())}_code")
        return Verdict("failed", failure) if case.graph.constants else Verdict("passed")

    case = traced("(int64[2] x) => (int64[?] y) <int64[0] c = {}> { y = Gather(x, c) }", {"x": np.arange(2)})
    minimizer = Minimizer(case, judge(case).failure, judge)
    minimizer.run()
    assert minimizer.best.graph.operators() == ["Identity"]


def test_a_stopped_minimizer_keeps_no_condition_of_a_node_that_it_removed():
    text = "g (float[2,2] x) => (float[2,2] y) { t = Softmax<axis=0>(x) u = Neg(t) y = Abs(u) }"
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 18]> {text}')
    source = make_trace(from_model(model), [{"x": np.eye(2, dtype=np.float32)}])
    failure = Failure("value", "run", "wrong", output="y")
    minimizer = Minimizer(
        source, failure, lambda _: Verdict("failed", failure), stop=lambda: minimizer.runs > 0
    )
    assert minimizer.needed
    assert not minimizer.run()
    assert (minimizer.best.graph.operators(), minimizer.needed) == (["Abs"], frozenset())


def test_a_pattern_matches_only_its_edges_and_conditions():
    text = """<ir_version: 8, opset_import: ["": 17]> g (float[2] x) => (float[3] y, float[3] z)
    <int64[2] p = {1, 0}>
    { a = Pad<mode = "edge">(x, p)  y = Relu(a)  b = Pad(x, p)  z = Neg(b) }"""
    matcher = Matcher(make_trace(from_model(onnx.parser.parse_model(text)), [{"x": np.ones(2, np.float32)}]))

    def found(*arguments, config=None, **when):
        return sorted(node.outputs[0] for node in matcher.nodes(pattern(*arguments, **when), config))

    assert found("Pad") == ["a", "b"]
    assert found("Pad", Pad_mode="edge") == ["a"]
    assert found("Pad -> Neg") == ["b", "z"]
    assert found("Pad -> Neg", Pad_mode="edge") == found("Pad", dtype="integer") == found("Relu -> Pad") == []


def test_a_pattern_reads_back_as_it_is_written():
    one = pattern("Identity -> Mul -> Mul#2, Div -> Mul", dtype="float64")
    assert one.graph == "Div -> Mul -> Mul#2, Identity -> Mul"
    assert Pattern.from_dict(one.to_dict()) == one


@pytest.mark.parametrize("out_of_time", [False, True])
def test_a_compiler_that_is_only_slow_is_not_said_to_hang(out_of_time):
    target = resolve("onnxruntime")
    target = replace(
        target, environment=environment("abs_is_slow"), configs=dict([*target.configs.items()][:1])
    )
    case = traced(
        "(float[1] x) => (float[1] y) { a = Abs(x) b = Neg(a) y = Neg(b) }", {"x": np.ones(1, np.float32)}
    )
    with Judge.open(target, timeout=3.5) as judge:
        verdict = judge(case)
        assert verdict.failure.kind == "timeout"
        with pytest.raises(Unfiled, match=MERELY_SLOW):
            findings_of(judge, case, verdict, lambda: out_of_time)


@pytest.mark.parametrize("needed", [True, False])
def test_an_output_without_a_name_is_a_condition_only_if_the_failure_needs_it(needed):
    def judge(case):
        fails = any(n.op == "Unique" and ("" in n.outputs or not needed) for n in case.graph.nodes)
        return Verdict("failed", WRONG) if fails else Verdict("passed")

    case = traced('(float[3] x) => (int64[?] y) { u, "", y = Unique(x) }', {"x": np.float32([2, 1, 2])})
    minimizer = Minimizer(case, WRONG, judge)
    minimizer.run()
    assert (Condition("graph", "unnamed output") in minimizer.needed) == needed


@pytest.mark.parametrize(("faulty", "needed"), [((0,), "zero"), ((0, 0.75), "set")])
def test_an_attribute_of_zero_is_told_from_one_that_is_ignored(faulty, needed):
    def judge(case):
        fails = any(node.attrs.get("alpha") in faulty for node in case.graph.nodes)
        return Verdict("failed", WRONG) if fails else Verdict("passed")

    case = traced("(float[1] x) => (float[1] y) { y = Elu<alpha = 0.0>(x) }", {"x": np.float32([-1])})
    minimizer = Minimizer(case, WRONG, judge)
    minimizer.run()
    assert pattern_of("b", minimizer.best, minimizer.needed) == pattern("Elu", Elu_alpha=needed)


def test_a_fault_of_the_operators_with_any_number_of_inputs_is_filed_under_max():
    def judge(case):
        fails = any(len(node.inputs) == 3 for node in case.graph.nodes)
        return Verdict("failed", WRONG) if fails else Verdict("passed")

    case = traced("(float[1] x) => (float[1] y) { y = Mean(x, x, x) }", {"x": np.ones(1, np.float32)})
    minimizer = Minimizer(case, WRONG, judge)
    minimizer.run()
    assert minimizer.best.graph.operators() == ["Max"]


def minimized(text, feed, judge):
    case = traced(text, feed)
    minimizer = Minimizer(case, judge(case).failure, judge)
    minimizer.run()
    return pattern_of("b", minimizer.best, minimizer.needed), minimizer.failure


def test_a_node_that_only_hides_the_sizes_gives_way_to_a_dynamic_dimension():
    def judge(case):
        inferred = onnx.shape_inference.infer_shapes(case.case.model).graph
        unknown = {
            each.name
            for each in (*inferred.input, *inferred.value_info)
            if any(not dim.HasField("dim_value") for dim in each.type.tensor_type.shape.dim)
        }
        fails = any(node.op == "Softmax" and node.inputs[0] in unknown for node in case.graph.nodes)
        return Verdict("failed", WRONG) if fails else Verdict("passed")

    text = "(float[3] x, bool[3] c) => (float[?] y) { t = Compress(x, c) y = Softmax(t) }"
    feed = {"x": np.float32([1, 2, 3]), "c": np.array([True, False, True])}
    assert minimized(text, feed, judge)[0] == pattern("Softmax", inputs="dynamic")


def test_an_error_that_becomes_a_wrong_result_with_a_reader_is_filed_as_the_wrong_result():
    def judge(case):
        if "Softmax" not in case.graph.operators():
            return Verdict("passed")
        is_last = case.graph.nodes[-1].op == "Softmax"
        return Verdict("failed", Failure("error", "rewrite", "an output is missing") if is_last else WRONG)

    _, failure = minimized(
        "(float[2] x) => (float[2] y) { y = Softmax(x) }", {"x": np.float32([1, 2])}, judge
    )
    assert failure == WRONG


def test_axes_are_no_condition_if_the_same_pads_for_every_axis_fail_too():
    def judge(case):
        (node,) = case.graph.nodes
        fails = case.values[0][node.outputs[0]].shape == (2, 3, 5)
        return Verdict("failed", WRONG) if fails else Verdict("passed")

    text = """(float[2,3,2] x) => (float[2,3,5] y) <int64[2] p = {1, 2}, int64[1] a = {2}>
    { y = Pad(x, p, "", a) }"""
    assert minimized(text, {"x": np.ones((2, 3, 2), np.float32)}, judge)[0] == pattern("Pad")


def test_a_node_that_only_reads_a_wrongly_inferred_shape_becomes_shape():
    def judge(case):
        readers = {node.op for node in case.graph.nodes if case.graph.producers().get(node.inputs[0])}
        fails = "Softmax" in case.graph.operators() and readers & {"Shape", "ReduceMax"}
        return Verdict("failed", WRONG) if fails else Verdict("passed")

    text = "(float[2] x) => (float[1] y) { t = Softmax(x) y = ReduceMax(t) }"
    assert minimized(text, {"x": np.float32([1, 2])}, judge)[0] == pattern("Softmax -> Shape")


def test_a_node_that_damages_another_nodes_input_stays_in_the_pattern():
    case = traced(
        "(float[1] x) => (float[1] t, float[1] y) { t = Softmax(x) y = Neg(x) }", {"x": np.float32([1])}
    )
    assert pattern_of("b", case, (), "y") == pattern("Neg, Softmax")


def test_float64_is_no_condition_of_a_fault_that_needs_only_two_different_types():
    def judge(case):
        (node,) = case.graph.nodes
        types = {case.values[0][name].dtype for name in node.inputs}
        return Verdict("failed", WRONG) if node.op == "Pow" and len(types) == 2 else Verdict("passed")

    feed = {"x": np.float64([2]), "e": np.float32([2])}
    assert minimized("(double[1] x, float[1] e) => (double[1] y) { y = Pow(x, e) }", feed, judge)[
        0
    ] == pattern("Pow")


def test_a_wrong_value_does_not_slip_to_the_wrong_shape_of_a_filler():
    def judge(case):
        ops = case.graph.operators()
        if "Transpose" in ops:
            return Verdict("failed", Failure("shape", "run", "wrong"))
        return Verdict("failed", WRONG) if ops == ["Erf", "Softmax"] else Verdict("passed")

    text = "(float[2] x) => (float[2] y) { t = Erf(x) y = Softmax(t) }"
    assert minimized(text, {"x": np.float32([1, 2])}, judge)[0] == pattern("Erf -> Softmax")


def test_a_constant_within_a_subgraph_shrinks():
    branch = "g() => (float[?] t) { t = Constant<value = float[5] {1, 2, 3, 4, 5}>() }"
    text = f"(bool c) => (float[?] y) {{ y = If<then_branch = {branch}, else_branch = {branch}>(c) }}"
    failure = Failure("error", "run", "it broke")

    def judge(trace):
        return Verdict("failed", failure) if "If" in trace.graph.operators() else Verdict("passed")

    minimizer = Minimizer(traced(text, {"c": np.array(True)}), failure, judge)
    minimizer.run()
    assert [node.attrs["value"].size for node in minimizer.best.graph.walk() if node.op == "Constant"] == [
        1,
        1,
    ]


def test_a_low_bit_constant_that_cannot_be_read_is_shown_with_a_cast():
    failure = Failure("error", "import", "the sizes differ")

    def judge(case):
        is_packed = any(each.dtype.name == "int4" for each in case.graph.constants.values())
        return Verdict("failed", failure) if is_packed else Verdict("passed")

    trace = traced(
        "(float s) => (float[] y) <float c = {1}> { y = Mul(c, s) }", {"s": np.float32(2)}, opset=21
    )
    node = Node("DequantizeLinear", ("c", "s"), ("y",))
    graph = replace(trace.graph, nodes=(node,), constants={"c": np.array([1, 2], ml_dtypes.int4)})
    minimizer = Minimizer(Draft(graph, trace.case.inputs).traced(), failure, judge)
    minimizer.run()
    assert minimizer.best.graph.operators() == ["Cast"]


def test_a_scatter_loses_its_spare_axes_on_a_slow_compiler_too():
    def judge(trace):
        scope, node = trace.values[0], trace.graph.nodes[-1]
        fails = (
            node.op == "ScatterElements"
            and scope[node.inputs[0]].shape[1:] != scope[node.inputs[1]].shape[1:]
        )
        return (
            Verdict("failed", wrong) if fails and scope[node.inputs[1]].shape[0] == 3 else Verdict("passed")
        )

    wrong, shape = Failure("value", "run", "wrong", output="y"), (3, 3, 1, 3, 3)
    feed = {"x": np.ones((3,) * 5, "f"), "i": np.indices(shape)[0], "u": np.ones(shape, "f")}
    inputs = f"float[3,3,3,3,3] x, int64{list(shape)} i, float{list(shape)} u"
    trace = traced(f"({inputs}) => (float[] y) {{ y = ScatterElements(x, i, u) }}", feed)
    (minimizer := Minimizer(trace, wrong, judge, thorough=False)).run()
    assert max(each.size for each in minimizer.best.case.inputs[0].values()) <= 12
