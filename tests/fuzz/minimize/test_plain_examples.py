"""A minimized case has names and numbers that a person would write."""

import numpy as np
import onnx
import pytest
from real_compilers import traced

from corpus.failure import Failure
from corpus.pattern import Condition
from corpus.proto import from_model
from fuzz.graphs.bodies import lifted
from fuzz.graphs.converting import at_opset
from fuzz.graphs.cut import draft_of
from fuzz.graphs.editing import with_values
from fuzz.judging.judge import Verdict
from fuzz.minimize.layers import heads, plain_unpooling
from fuzz.minimize.minimizer import Minimizer
from fuzz.minimize.naming import as_usually_written, in_order_of_use, tidy
from fuzz.minimize.nodes import plainer
from fuzz.minimize.shrinking import settings
from fuzz.minimize.subgraphs import body_constants, narrower, plainer_constants
from oracles.evaluate import make_trace
from oracles.registry import results_up_to

WRONG = Failure("value", "run", "wrong")


def test_a_zero_has_no_sign_unless_the_failure_needs_it():
    def judge(case):
        x = next(iter(case.case.inputs[0].values()))
        return Verdict("failed", WRONG) if x.size == 3 and not x.any() else Verdict("passed")

    trace = traced("(float[3] x) => (float[3] y) { y = Exp(x) }", {"x": np.float32([0, -0.0, -0.0])})
    minimizer = Minimizer(trace, WRONG, judge)
    minimizer.shrink()
    assert not np.signbit(minimizer.best.case.inputs[0]["x"]).any()


def test_the_operands_of_a_quantized_concat_are_named_by_their_roles():
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 18, "com.microsoft": 1]>
        g (float a, uint8 b, uint8[1] c, float d, uint8 e) => (uint8[1] y)
        { y = com.microsoft.QLinearConcat<axis = 0>(a, b, c, d, e) }""")
    one, zero = np.array(1, np.float32), np.array(0, np.uint8)
    trace = make_trace(from_model(model), [{"a": one, "b": zero, "c": np.uint8([1]), "d": one, "e": zero}])
    assert tidy(trace).graph.nodes[0].inputs == ("y_scale", "y_zero_point", "x", "x_scale", "x_zero_point")


@pytest.mark.parametrize("order_matters", [False, True])
def test_inputs_get_telling_names_and_the_order_of_their_use_unless_the_failure_needs_another(order_matters):
    def judge(trace):
        is_cured = order_matters and next(iter(trace.graph.inputs.values())).dtype == bool
        return Verdict("passed") if is_cured else Verdict("failed", WRONG)

    text = """(float[1] a, float[1] d, float[1] b, bool[1] c) => (float[1] z)
    { t = Where(c, b, d) z = PRelu(t, a) }"""
    feed = {"a": np.float32([1]), "b": np.float32([2]), "c": np.array([True]), "d": np.float32([3])}
    minimizer = Minimizer(traced(text, feed), WRONG, judge)
    minimizer.tidy()
    names = ["condition", "x", "y", "slope"]
    assert list(minimizer.best.graph.inputs) == (names[::-1] if order_matters else names)


def test_a_long_list_of_whole_numbers_is_replaced_if_its_values_do_not_matter():
    x = np.random.default_rng(0).integers(0, 9, 129).astype(np.int32)
    minimizer = Minimizer(
        traced("(int32[129] x) => (int32[129] y) { y = Abs(x) }", {"x": x}),
        WRONG,
        lambda trace: Verdict("failed", WRONG) if trace.values[0]["x"].size == 129 else Verdict("passed"),
        thorough=False,
    )
    minimizer.shrink()
    assert (minimizer.best.case.inputs[0]["x"] == 1).all()


def test_two_optional_inputs_that_need_each_other_go_together():
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 18, "com.microsoft": 1]>
        g (float[1,1,16] x, float[1,8] cache) => (float[] y) <int32[1] last = {0}, int32 total = {1}>
        { y, k, v = com.microsoft.GroupQueryAttention<num_heads = 1, kv_num_heads = 1>(
            x, x, x, "", "", last, total, cache, cache) }""")
    trace = make_trace(from_model(model), [{"x": np.ones((1, 1, 16), "f"), "cache": np.ones((1, 8), "f")}])
    assert any(each.traced() and len(each.graph.nodes[0].inputs) == 7 for each in settings(trace, WRONG))


def test_constants_are_declared_in_the_order_of_their_use():
    text = "(float x) => (float y) <float b = {2}, float a = {1}> { y = Clip(x, a, b) }"
    assert list(in_order_of_use(traced(text, {"x": np.array(1, "f")})).graph.constants) == ["min", "max"]


LOOP = """(int64 n) => (float[] y) { y = Loop(n, "") <body = b(int64 a, bool b) => (bool c, float[1,2,2] d) {
    c = Identity(b)  d = Constant<value = float[1,2,2] {-0.93, 1.77, 2.31, 0.5}>() }> }"""


@pytest.mark.parametrize(("fewest", "left"), [(1, 1), (3, [[[1, 2], [3, 4]]])])
def test_a_body_has_plain_constants_and_names_that_tell_their_roles(fewest, left):
    def judge(trace):
        fails = "Loop" in trace.graph.operators() and any(
            e.size >= fewest for e in body_constants(trace.graph)
        )
        return Verdict("failed", WRONG) if fails else Verdict("passed")

    minimizer = Minimizer(traced(LOOP, {"n": np.array(2)}), WRONG, judge)
    minimizer.shrink()
    minimizer.tidy()
    graph = minimizer.best.graph
    (body,) = graph.nodes[0].subgraphs
    assert [each.tolist() for each in body_constants(graph)] == [left]
    assert [*graph.inputs, *body.inputs, *body.outputs] == [
        "trip_count",
        "i",
        "cond_in",
        "cond_out",
        "scan_out",
    ]


@pytest.mark.parametrize(("mode", "pads"), [("SAME_UPPER", [1, 2]), ("SAME_LOWER", [2, 1])])
@pytest.mark.parametrize("call", ["MaxPool<kernel_shape = [2], {}>(x)", "Conv<{}>(x, w)"])
def test_automatic_pads_can_be_written_out_without_changing_the_result(call, mode, pads):
    call = call.format(f'auto_pad = "{mode}", strides = [2], dilations = [3]')
    feed = {"x": np.float32([[[5, 1, 4, 2, 3]]]), "w": np.float32([[[1, 2]]])}
    trace = traced(f"(float[1,1,5] x, float[1,1,2] w) => (float[] y) {{ y = {call} }}", feed)
    explicit = next(plainer(trace, WRONG)).traced()
    assert explicit.graph.nodes[0].attrs["pads"] == pads
    np.testing.assert_array_equal(explicit.values[0]["y"].data, trace.values[0]["y"].data)


def test_one_tensor_in_several_roles_becomes_one_for_each():
    text = "(float[1,2] a, float[2] b) => (float[] c) { c = BatchNormalization(a, b, b, b, b) }"
    trace = traced(text, {"a": np.float32([[1, 2]]), "b": np.float32([3, 4])})
    assert list(as_usually_written(trace).graph.inputs) == ["x", "scale", "b", "input_mean", "input_var"]


def test_the_branches_of_an_if_keep_equal_ranks():
    text = """(bool c, float[1,2] x) => (float[] y) { y = If(c) <
        then_branch = a() => (float[?,?] t) { t = Abs(x) },
        else_branch = b() => (float[1,2] u) { u = Constant<value = float[1,2] {0.3, 7.7}>() }> }"""
    trace = traced(text, {"c": np.array(True), "x": np.float32([[1, 2]])})
    shapes = {body_constants(each.graph)[0].shape for each in plainer_constants(trace, WRONG)}
    assert shapes == {(1, 1), (1, 2)}


def test_a_carried_value_keeps_its_rank():
    text = """(int64 n, float[1,2] x) => (float[] y) {
        y = Loop(n, "", x) <body = b(int64 i, bool c, float[?,?] s) => (bool c, float[1,2] u) {
        u = Constant<value = float[1,2] {0.3, 7.7}>() }> }"""
    trace = traced(text, {"n": np.array(1), "x": np.float32([[1, 2]])})
    assert {body_constants(each.graph)[0].ndim for each in plainer_constants(trace, WRONG)} == {2}


def test_the_scales_of_a_resize_are_rounded():
    text = """(float[5] x) => (float[] y) <float[1] s = {1.83}> { y = Resize(x, "", s) }"""
    minimizer = Minimizer(
        traced(text, {"x": np.ones(5, np.float32)}),
        WRONG,
        lambda trace: Verdict("failed", WRONG) if trace.values[0]["s"].data[0] > 1 else Verdict("passed"),
    )
    minimizer.shrink()
    assert minimizer.best.graph.constants["s"] == np.float32(1.8)


def test_a_case_that_is_slow_for_its_size_shrinks_until_it_barely_passes_the_limit():
    late = Failure("timeout", "run", "no answer")
    minimizer = Minimizer(
        traced("(float[17,257] x) => (float[] y) { y = Exp(x) }", {"x": np.ones((17, 257), np.float32)}),
        late,
        lambda trace: Verdict("failed", late) if trace.values[0]["x"].size > 100 else Verdict("passed"),
        thorough=False,
    )
    minimizer.shrink()
    assert 100 < minimizer.best.values[0]["x"].size <= 200


def test_an_operand_with_a_role_gets_its_own_tensor_and_no_default_is_spelled_out():
    text = "(float[2] x) => (float[] y) { t = LayerNormalization<axis = -1>(x, x) y = Mul(x, x) }"
    text = text.replace("(float[] y)", "(float[] t, float[] y)")
    layer, square = as_usually_written(traced(text, {"x": np.float32([1, 2])})).graph.nodes
    assert (layer.inputs, layer.attrs, square.inputs) == (("x", "scale"), {}, ("x", "x"))


@pytest.mark.parametrize("thorough", [False, True])
def test_sizes_that_are_multiples_of_each_other_shrink_together(thorough):
    def judge(trace):
        hidden = trace.graph.nodes[0].attrs.get("hidden_size", 0)
        return Verdict("failed", WRONG) if hidden > 1 else Verdict("passed")

    text = """(float[1,1,1] x, float[1,68,1] w, float[1,68,17] r) => (float[] y)
    { y = LSTM<hidden_size = 17>(x, w, r) }"""
    feed = {"x": np.ones((1, 1, 1), "f"), "w": np.ones((1, 68, 1), "f"), "r": np.ones((1, 68, 17), "f")}
    minimizer = Minimizer(traced(text, feed), WRONG, judge, thorough)
    minimizer.shrink()
    assert minimizer.best.case.inputs[0]["r"].shape == (1, 8, 2)


def test_a_slow_compiler_gets_a_small_example_although_one_element_passes():
    def judge(trace):
        return Verdict("failed", WRONG) if trace.case.inputs[0]["x"].size > 1 else Verdict("passed")

    trace = traced("(float[23] x) => (float[] y) { y = Abs(x) }", {"x": np.ones(23, "f")})
    minimizer = Minimizer(trace, WRONG, judge, thorough=False)
    minimizer.shrink()
    assert minimizer.best.case.inputs[0]["x"].size == 2


def test_a_node_in_a_body_keeps_only_the_attributes_that_the_failure_needs():
    text = """(bool c, float[2] x) => (float[] y) { y = If(c) <
        then_branch = a() => (float[2] u) { u = Selu<alpha = 2.0, gamma = 3.0>(x) },
        else_branch = b() => (float[2] v) { v = Identity(x) }> }"""

    def judge(trace):
        fails = any("gamma" in node.attrs for node in trace.graph.walk())
        return Verdict("failed", WRONG) if fails else Verdict("passed")

    minimizer = Minimizer(traced(text, {"c": np.array(True), "x": np.float32([1, 2])}), WRONG, judge)
    minimizer.shrink()
    assert [node.attrs for node in minimizer.best.graph.walk() if node.op == "Selu"] == [{"gamma": 3.0}]


@pytest.mark.parametrize("is_needed", [False, True])
def test_an_empty_constant_in_a_body_is_kept_only_as_a_condition(is_needed):
    text = """(float[2] x) => (float[] y) { y = Scan(x) <num_scan_inputs = 1,
        body = b(float s) => (float[0] u) { u = Constant<value = float[0] {}>() }> }"""

    def judge(trace):
        is_empty = not trace.values[0]["y"].size
        return Verdict("failed", WRONG) if is_empty or not is_needed else Verdict("passed")

    minimizer = Minimizer(traced(text, {"x": np.float32([1, 2])}), WRONG, judge)
    minimizer.drop_conditions(variations=0)
    assert (Condition("shape", "empty") in minimizer.needed) == is_needed
    assert bool(minimizer.best.values[0]["y"].size) != is_needed


def test_a_resize_scales_only_the_axes_that_the_failure_needs():
    text = """(float[1,2] x) => (float[] y) <float[2] s = {3, 2}> { y = Resize(x, "", s) }"""

    def judge(trace):
        return (
            Verdict("failed", WRONG) if trace.values[0]["s"].data.tolist()[1:] == [2] else Verdict("passed")
        )

    minimizer = Minimizer(traced(text, {"x": np.ones((1, 2), np.float32)}), WRONG, judge)
    minimizer.shrink()
    assert minimizer.best.graph.constants["s"].tolist() == [1, 2]


def minimal(text, feed, fails, failure=WRONG, **options):
    def judge(trace):
        result = fails(trace)
        return Verdict("failed", failure if result is True else result) if result else Verdict("passed")

    (minimizer := Minimizer(traced(text, feed), failure, judge, **options)).run()
    return minimizer


def test_a_branch_that_is_never_taken_takes_the_place_of_its_if_after_the_node_that_it_reads():
    text = """(bool c, float[2] x) => (float[] y) { t = Exp(x) y = If(c) <
        then_branch = a() => (float[2] u) { u = Erf(t) },
        else_branch = b() => (float[2] v) { v = Identity(x) }> }"""
    feed = {"c": np.array(False), "x": np.float32([1, 2])}
    found = minimal(text, feed, lambda trace: {"Exp", "Erf"} <= {node.op for node in trace.graph.walk()})
    assert found.best.graph.operators() == ["Exp", "Erf"]


def test_a_long_constant_and_an_optional_operand_in_a_body_shrink_with_the_rest():
    ones = ", ".join(["1"] * 20)
    text = f"""(bool c, float[20] x) => (float[] y) {{ y = If(c) <
        then_branch = a() => (float[?] u) <float[20] w = {{{ones}}}, float top = {{9}}>
            {{ t = PRelu(x, w) u = Clip(t, "", top) }},
        else_branch = b() => (float[?] v) {{ v = Identity(x) }}> }}"""

    def fails(trace):
        return {"If", "PRelu", "Clip"} <= {node.op for node in trace.graph.walk()}

    best = minimal(text, {"c": np.array(True), "x": np.ones(20, "f")}, fails).best
    assert max(each.size for each in (*best.values[0].values(), *body_constants(best.graph))) == 1
    assert [len(node.inputs) for node in best.graph.walk() if node.op == "Clip"] == [1]


def test_an_error_that_is_repeated_for_each_node_needs_only_one():
    def complaints(count):
        words = "the verifier has found errors in the module:" + " a compare has the wrong operands." * count
        return count and Failure("error", "compile", words)

    text, feed = "(float[2] x) => (float[] y) { t = Erf(x) y = Erf(t) }", {"x": np.float32([1, 2])}
    found = minimal(text, feed, lambda trace: complaints(trace.graph.operators().count("Erf")), complaints(2))
    assert found.best.graph.operators() == ["Erf"]


def test_an_import_error_of_a_slow_compiler_is_shrunk_with_the_importer_alone():
    def fails(trace):
        shape = next(iter(trace.case.inputs[0].values())).shape
        return len(shape) == 3 and shape[0] > 2 and shape[1] > 1

    text, feed = "(float[7,5,4] x) => (float[] y) { y = Erf(x) }", {"x": np.ones((7, 5, 4), "f")}
    error, compiled = Failure("error", "import", "no"), []

    def judge(trace):
        compiled.extend([trace] * (not fails(trace)))
        return Verdict("failed", error) if fails(trace) else Verdict("passed")

    minimizer = Minimizer(traced(text, feed), error, judge, thorough=False, imports=lambda t: not fails(t))
    minimizer.shrink()
    assert minimizer.best.case.inputs[0]["x"].shape == (3, 2, 1) and not compiled


def test_an_input_that_is_named_with_an_empty_string_at_the_end_goes():
    text = """(float[2] x) => (float[] y) <float[1] s = {2}> { y = Resize(x, "", s, "") }"""
    found = minimal(text, {"x": np.float32([1, 2])}, lambda trace: trace.graph.operators() == ["Resize"])
    assert found.best.graph.nodes[0].inputs[-1]


def test_an_empty_axis_goes_if_the_failure_lies_on_another():
    text = """(float[0,2] x) => (float[] y) <int64[2] a = {0, 0}, int64[2] b = {0, 9}, int64[2] c = {1, -1}>
        { y = Slice(x, a, b, "", c) }"""

    def fails(trace):
        return (
            trace.graph.operators() == ["Slice"] and not trace.values[0][next(iter(trace.graph.outputs))].size
        )

    minimizer = Minimizer(traced(text, {"x": np.ones((0, 2), "f")}), WRONG, lambda t: verdict_if(fails(t)))
    minimizer.shrink()
    assert minimizer.best.case.inputs[0]["x"].ndim == 1


def verdict_if(fails):
    return Verdict("failed", WRONG) if fails else Verdict("passed")


def test_the_body_of_a_scan_follows_the_sizes_of_its_operands():
    text = """(float[3] s, float[4,5,3] x) => (float[] y) { y = Scan(s, x) <num_scan_inputs = 1,
        body = b(float[3] a, float[5,3] e) => (float[3] u)
            { t = ReduceSum<keepdims = 0>(e) u = Add(a, t) }> }"""
    minimizer = Minimizer(
        traced(text, {"s": np.ones(3, "f"), "x": np.ones((4, 5, 3), "f")}), WRONG, lambda t: verdict_if(True)
    )
    minimizer.shrink()
    assert [each.size for each in minimizer.best.case.inputs[0].values()] == [1, 1]


def test_a_label_does_not_keep_its_classes_from_shrinking():
    text = "(float[1,33] x, int64[1] n) => (float[] y) { y = SoftmaxCrossEntropyLoss(x, n) }"
    trace = traced(text, {"x": np.ones((1, 33), "f"), "n": np.int64([32])})
    (minimizer := Minimizer(trace, WRONG, lambda t: verdict_if(True))).shrink()
    assert minimizer.best.case.inputs[0]["x"].shape == (1, 1)


def test_an_identity_in_a_body_goes():
    text = """(bool c, float[2] x) => (float[] y) { y = If(c) <
        then_branch = a() => (float[2] u) { s = Erf(x) t = Identity(s) u = Identity(t) },
        else_branch = b() => (float[2] v) { v = Identity(x) }> }"""
    feed = {"c": np.array(False), "x": np.float32([1, 2])}
    best = minimal(text, feed, lambda trace: {"If", "Erf"} <= {node.op for node in trace.graph.walk()}).best
    assert [node.op for node in best.graph.nodes[-1].attrs["then_branch"].nodes] == ["Erf"]


def test_a_slow_compiler_gets_no_spare_axes_after_the_one_that_it_needs():
    def judge(trace):
        return verdict_if(-5 in trace.values[0]["a"].data)

    text = """(float[2,2,2] x) => (float[] y) <int64[3] a = {-5, 0, 0}, int64[3] b = {1, 1, 1}>
        { y = Slice(x, a, b) }"""
    (minimizer := Minimizer(traced(text, {"x": np.ones((2, 2, 2), "f")}), WRONG, judge, False)).shrink()
    assert minimizer.best.graph.constants["a"].tolist() == [-5]


def test_a_branch_that_is_never_taken_shrinks_too():
    text = """(bool c, float[9,7] x) => (float[] y) { y = If(c) <
        then_branch = a() => (float[9,3] u) <int64[1] s = {0}, int64[1] e = {3}, int64[1] k = {1}>
            { t = Slice(x, s, e, k) u = Erf(t) },
        else_branch = b() => (float[1,1] v) { v = Constant<value = float[1,1] {1}>() }> }"""

    def fails(trace):
        ops = {node.op for node in trace.graph.walk()}
        return {"If", "Erf"} <= ops and any(
            body.captures() for n in trace.graph.nodes for body in n.subgraphs
        )

    best = minimal(text, {"c": np.array(False), "x": np.ones((9, 7), "f")}, fails).best
    assert best.case.inputs[0]["x"].shape == (1,) and "Slice" not in {node.op for node in best.graph.walk()}


def test_the_state_of_a_loop_loses_its_axes():
    text = """(float[2,2,2] v) => (float[] y) <int64 n = {2}> { y = Loop(n, "", v) <
        body = b(int64 i, bool c, float[?,?,?] a) => (bool c, float[?,?,?] u) { u = Erf(a) }> }"""
    best = minimal(text, {"v": np.ones((2, 2, 2), "f")}, lambda trace: "Loop" in trace.graph.operators()).best
    assert best.case.inputs[0]["v_initial"].shape == (1,)


def test_a_resize_loses_the_axes_that_it_does_not_need_on_a_slow_compiler_too():
    text = """(float[2,2,2] x) => (float[] y) <float[3] s = {1, 3, 2}> { y = Resize(x, "", s) }"""
    trace = traced(text, {"x": np.ones((2, 2, 2), np.float32)})
    (minimizer := Minimizer(trace, WRONG, lambda t: verdict_if(3 in t.values[0]["s"].data), False)).shrink()
    assert minimizer.best.graph.constants["s"].tolist() == [3]


def test_an_axis_is_no_condition_if_the_same_numbers_fail_along_the_default_one():
    def judge(trace):
        x, axis = trace.values[0]["x"].data, trace.graph.nodes[0].attrs.get("axis", 0)
        return verdict_if(not x.any(axis).all())

    trace = traced(
        "(float[2,2] x) => (int64[] y) { y = ArgMax<axis = 1>(x) }", {"x": np.float32([[1, 2], [0, 0]])}
    )
    (minimizer := Minimizer(trace, WRONG, judge, thorough=False)).drop_conditions(variations=0)
    assert not minimizer.needed and not minimizer.best.graph.nodes[0].attrs


def test_branches_without_constants_lose_their_axes():
    text = """(bool c, float[1,1,1] x) => (float[] y) { y = If(c) <
        then_branch = a() => (float[?,?,?] u) { u = Erf(x) },
        else_branch = b() => (float[?,?,?] v) { v = Erf(x) }> }"""
    trace = traced(text, {"c": np.array(False), "x": np.ones((1, 1, 1), "f")})
    (minimizer := Minimizer(trace, WRONG, lambda t: verdict_if(True))).shrink()
    assert minimizer.best.case.inputs[0]["x"].shape == (1,)


def test_a_case_that_there_is_no_time_for_still_gets_plain_names():
    trace = traced("(float[2] x31) => (float[] t32) { t32 = Erf(x31) }", {"x31": np.float32([1, 2])})
    minimizer = Minimizer(trace, WRONG, lambda t: verdict_if(True), stop=lambda: True)
    assert not minimizer.run()
    minimizer.rename()
    assert [*minimizer.best.graph.inputs, *minimizer.best.graph.outputs] == ["x", "y"]


def shrunk(text, feed, fails=lambda trace: True, **options):
    (minimizer := Minimizer(traced(text, feed, **options), WRONG, lambda t: verdict_if(fails(t)))).shrink()
    return minimizer.best


def test_an_empty_axis_goes_although_the_input_then_has_an_element():
    text = """(float[0,1] x) => (float[] y) <int64[1] a = {0}, int64[1] b = {0}, int64[1] k = {1}>
        { y = Slice(x, a, b, k) }"""
    best = shrunk(text, {"x": np.ones((0, 1), "f")}, lambda trace: trace.values[0]["y"].shape[-1] == 0)
    assert best.case.inputs[0]["x"].shape == (1,)


def test_a_constant_that_is_a_list_gets_short():
    text = "() => (float[] y) { t = Constant<value_floats = [1.0, 2.0, 3.0, 4.0]>() y = Identity(t) }"
    assert shrunk(text, {}).graph.nodes[0].attrs == {"value_floats": [1.0]}


def test_the_caches_of_a_rotation_follow_when_its_attribute_goes():
    text = """(float[1,1,1,10] x, float[1,1,4] c, float[1,1,4] s) => (float[] y)
        { y = RotaryEmbedding<rotary_embedding_dim = 8>(x, c, s) }"""
    feed = {"x": np.ones((1, 1, 1, 10), "f"), "c": np.ones((1, 1, 4), "f"), "s": np.ones((1, 1, 4), "f")}
    best = shrunk(text, feed, opset=23)
    assert not best.graph.nodes[0].attrs and best.case.inputs[0]["x"].size == 2


def test_a_resize_that_an_edit_has_blown_up_is_not_evaluated():
    text = """(float[1,60,3] x) => (float[] y) <int64[3] s = {2, 60, 3}>
        { y = Resize<mode = "linear", keep_aspect_ratio_policy = "not_smaller">(x, "", "", s) }"""
    draft = draft_of(traced(text, {"x": np.ones((1, 60, 3), np.float32)}))
    assert with_values(draft, {"s": np.array([97, 60, 3])}).traced() is None  # over 160 million elements
    with results_up_to(1000):
        assert draft.traced() is None
    assert draft.traced()


@pytest.mark.parametrize(("needs_groups", "counts"), [(False, (1, 1)), (True, (2, 1))])
def test_an_attention_keeps_only_the_heads_that_its_failure_needs(needs_groups, counts):
    def heads_of(trace):
        return tuple(trace.graph.nodes[0].attrs[f"{each}_num_heads"] for each in ("q", "kv"))

    def judge(trace):
        queries, keys = heads_of(trace)
        is_wide = trace.values[0]["q"].shape[-1] == 5 * queries
        return Verdict("failed", WRONG) if is_wide and (queries > keys) >= needs_groups else Verdict("passed")

    text = """(float[1,1,30] q, float[1,1,15] k, float[1,3,1,5] past) => (float[] y)
        { y, a, b = Attention<q_num_heads = 6, kv_num_heads = 3>(q, k, k, "", past, past) }"""
    shapes = {"q": (1, 1, 30), "k": (1, 1, 15), "past": (1, 3, 1, 5)}
    trace = traced(text, {name: np.ones(shape, np.float32) for name, shape in shapes.items()}, opset=23)
    minimizer = Minimizer(trace, WRONG, judge)
    minimizer.shrink()
    assert heads_of(minimizer.best) == counts


def test_a_loop_on_a_computed_value_loses_its_axes_and_its_only_returned_result():
    def judge(trace):
        reads = any(
            body.captures() & trace.graph.producers().keys() for body in trace.graph.nodes[-1].subgraphs
        )
        return Verdict("failed", WRONG) if reads else Verdict("passed")

    text = """(float[5,1] x, float z) => (float y) <int64 n = {1}> {
        t = Neg(x)
        u, y = Loop(n, "", t, z) <body = b(int64 i, bool c, float[5,1] v, float w)
            => (bool c, float[?,?] a, float d) { a = Identity(t) d = Identity(w) }>
    }"""
    trace = traced(text, {"x": np.ones((5, 1), np.float32), "z": np.array(1, np.float32)})
    minimizer = Minimizer(trace, WRONG, judge)
    minimizer.run()
    assert len(minimizer.best.graph.nodes[-1].outputs) == 1
    assert max(each.size for each in minimizer.best.case.inputs[0].values()) == 1


def test_dynamic_dimensions_are_numbered_in_the_order_of_their_use():
    feed = {"a": np.ones((2, 3), np.float32), "b": np.ones(3, np.float32)}
    trace = traced("(float[n4,n1] a, float[n1] b) => (float[] y) { y = Add(a, b) }", feed)
    assert [each.shape for each in tidy(trace).graph.inputs.values()] == [("n", "n2"), ("n2",)]


def test_a_carried_value_that_is_only_read_becomes_an_outer_value():
    text = """(float x, float z) => (float y) <int64 n = {2}> {
        y, u = Loop(n, "", x, z) <body = b(int64 i, bool c, float v, float w) => (bool c, float a, float d)
            { a = Add(v, w) d = Constant<value = float {7}>() }>
    }"""
    trace = traced(text, {"x": np.array(1, np.float32), "z": np.array(2, np.float32)})
    (smaller,) = (e for draft in narrower(trace, WRONG) if (e := draft.traced()) and "y" in e.graph.outputs)
    assert smaller.graph.nodes[0].outputs == ("y",) and smaller.case.expected[0]["y"].value == 5


def test_a_roi_align_on_a_slow_compiler_keeps_one_region_and_no_scale():
    text = """(float[3,1,1,6] x, float[2,4] r, int64[2] i) => (float[] y)
    { y = RoiAlign<spatial_scale = 2.0, coordinate_transformation_mode = "output_half_pixel">(x, r, i) }"""
    regions = np.float32([[1, 0, 2.87, 0.5], [0, 0, 1.31, 0.5]])
    trace = traced(text, {"x": np.ones((3, 1, 1, 6), np.float32), "r": regions, "i": np.int64([2, 0])})

    def judge(case):
        return Verdict("failed", WRONG) if case.values[0]["x"].shape[-1] > 3 else Verdict("passed")

    minimizer = Minimizer(trace, WRONG, judge, thorough=False)
    minimizer.shrink()
    assert minimizer.best.case.inputs[0]["r"].tolist() == [[0, 0, 4, 1]]
    assert "spatial_scale" not in minimizer.best.graph.nodes[0].attrs


def test_a_split_loses_the_parts_that_nothing_reads():
    text = "(float[7] x) => (float[] y) <int64[4] s = {1, 2, 1, 3}> { a, b, c, y = Split(x, s) }"
    trace = traced(text, {"x": np.arange(7, dtype=np.float32)})
    minimizer = Minimizer(trace, WRONG, lambda case: Verdict("failed", WRONG))
    minimizer.shrink()
    assert len(minimizer.best.graph.nodes[0].outputs) == 2


def test_a_body_follows_its_model_to_another_opset():
    text = """(float[1,2,2] x, bool c) => (float[] y) {
        y = If(c) <then_branch = a() => (float[1,2,2] t) { t = Softmax<axis = 1>(x) },
                   else_branch = b() => (float[1,2,2] e) { e = Neg(x) }>
    }"""
    trace = traced(text, {"x": np.zeros((1, 2, 2), np.float32), "c": np.array(True)})
    older = at_opset(draft_of(trace), 11).traced()
    # Before opset 13, a Softmax works on all axes from its own on.
    assert [each.case.expected[0]["y"].value.max() for each in (trace, older)] == [0.5, 0.25]
    assert {each.graph.opset for each in lifted(older)} == {11}


def test_numbers_become_whole_on_a_slow_compiler_even_if_the_failure_needs_a_negative_one():
    def judge(case):
        x = case.values[0]["x"].data
        return Verdict("failed", WRONG) if x.size == 2 and x.min() < 0 else Verdict("passed")

    trace = traced("(float[2] x) => (float[2] y) { y = Abs(x) }", {"x": np.float32([17.155958, -1081.6313])})
    minimizer = Minimizer(trace, WRONG, judge, thorough=False)
    minimizer.shrink()
    assert minimizer.best.case.inputs[0]["x"].tolist() == [-1, -2]


@pytest.mark.parametrize(
    ("call", "constants"),
    [
        ("t, y = Split(x, s)", "int64[2] s = {97, 3}"),
        ("y = Slice(x, a, b)", "int64[1] a = {97}, int64[1] b = {100}"),
    ],
)
def test_an_axis_shrinks_together_with_the_sizes_and_bounds_that_lie_near_its_end(call, constants):
    def judge(case):
        scope = case.values[0]
        return (
            Verdict("failed", WRONG) if scope["y"].size == 3 and scope["y"].data[0] > 1 else Verdict("passed")
        )

    text = f"(float[100] x) => (float[] y) <{constants}> {{ {call} }}"
    minimizer = Minimizer(traced(text, {"x": np.arange(1, 101, dtype=np.float32)}), WRONG, judge)
    minimizer.shrink()
    assert minimizer.best.values[0]["x"].size <= 6


def test_a_max_unpool_shrinks_together_with_its_output_shape():
    text = """(float[1,1,1,2] x, int64[1,1,1,2] i) => (float[] y) <int64[4] s = {1, 1, 2, 4}>
        { y = MaxUnpool<kernel_shape = [2, 2], strides = [2, 2]>(x, i, s) }"""
    trace = traced(text, {"x": np.float32([[[[5, 7]]]]), "i": np.int64([[[[1, 6]]]])})
    (smaller,) = plain_unpooling(trace, WRONG)
    assert smaller.traced().case.expected[0]["y"].value.tolist() == [[[1, 0]]]


def test_a_packed_query_loses_the_heads_of_its_keys_and_values_too():
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 18, "com.microsoft": 1]>
        g (float[1,1,120] x) => (float[] y) <int32[1] ends = {0}, int32 total = {1}> {
            y, k, v = com.microsoft.GroupQueryAttention<num_heads = 9, kv_num_heads = 3>
                (x, "", "", "", "", ends, total)
        }""")
    trace = make_trace(from_model(model), [{"x": np.ones((1, 1, 120), np.float32)}])
    assert [each.traced().values[0]["x"].shape[-1] for each in heads(trace, WRONG)] == [24, 32, 48]


def test_a_long_axis_loses_its_middle_if_the_failure_needs_both_ends():
    def judge(case):
        x = case.values[0]["x"].data
        return Verdict("failed", WRONG) if x.size % 8 == 0 and x[0] == x[-1] == 99 else Verdict("passed")

    x = np.float32([99, *range(54), 99])
    minimizer = Minimizer(traced("(float[56] x) => (float[] y) { y = Abs(x) }", {"x": x}), WRONG, judge)
    minimizer.shrink()
    assert minimizer.best.values[0]["x"].size == 8


def test_a_reader_goes_on_a_slow_compiler_once_its_operand_is_wrong_by_itself():
    error = Failure("error", "import", "sizes do not fit")

    def judge(case):
        ops, x = case.graph.operators(), case.values[0][case.graph.nodes[0].inputs[0]]
        if ops == ["Exp", "Tanh"]:
            return Verdict("failed", error)
        return Verdict("failed", WRONG) if ops == ["Exp"] and x.size == 1 else Verdict("passed")

    trace = traced("(float[3] x) => (float[] y) { t = Exp(x) y = Tanh(t) }", {"x": np.float32([1, 2, 3])})
    minimizer = Minimizer(trace, error, judge, thorough=False)
    assert minimizer.run() and minimizer.best.graph.operators() == ["Exp"]
