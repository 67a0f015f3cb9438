"""A title names the operators, the trigger and the effect."""

from dataclasses import replace

import ml_dtypes
import numpy as np
import onnx
import pytest
from findings import X, finding, parse

from corpus.failure import Failure
from corpus.pattern import Condition, Pattern
from corpus.proto import from_model
from fuzz.findings.reach import note_opsets, note_type
from fuzz.findings.titles import title
from fuzz.grouping.causes import IGNORED
from fuzz.grouping.patterns import pattern_of
from oracles.evaluate import make_trace


@pytest.mark.parametrize(
    ("ops", "subject"), [("Neg Abs Exp Identity", "Neg -> Abs -> Exp"), ("Abs Neg", "Abs -> Neg")]
)
def test_a_title_names_an_idle_reader_only_after_a_single_operator(ops, subject):
    body = " ".join(f"t{i + 1} = {op}(t{i})" for i, op in enumerate(ops.split()))
    found = finding(f"(float[3] t0) => (float[3] t{len(ops.split())}) {{ {body} }}", [{"t0": X}])
    assert title(found) == f"{subject} on float32[3] fails to compile: it broke"


def test_a_long_graph_with_a_long_message_has_a_short_title():
    ops = "Abs Exp Relu Sigmoid Tanh Softsign Softplus Ceil Floor Sign".split()
    body = " ".join(f"t{i + 1} = {op}(t{i})" for i, op in enumerate(ops))
    failure = Failure("error", "compile", "no kernel " * 99)
    found = finding(f"(float[3] t0) => (float[3] t10) {{ {body} }}", [{"t0": X}], failure)
    when = {f"{op}.a_long_attribute": "negative" for op in ops}
    found.pattern = Pattern.from_dict({**found.pattern.to_dict(), "when": when})
    assert title(found) == "The pattern from Abs to Sign with negative a_long_attribute fails to compile"


@pytest.mark.parametrize(
    ("actual", "words"),
    [
        ([4, 0.6, -3], "gives its elements in the wrong order"),
        ([0, 0, 0], "wrongly gives zeros"),
        ([3, 0.6, 4], "gives the wrong sign"),
        ([-3, np.nan, 4], "wrongly gives NaN"),
        ([[-3, 0.6, 4]], "gives the wrong shape (rank 2, not 1)"),
        ([1, 2, 3], "gives wrong values"),
    ],
)
def test_a_title_has_a_trigger_and_the_effect(actual, words):
    assert title(finding(actual=np.float32(actual))) == f"Add on float32[3] {words}"


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ("Fail: Status Message: Axes input is null. Name: 'n'", ": Axes input is null"),
        (f"The ranks of the operands differ, but {'so on ' * 30}", ": The ranks of the operands differ"),
        ("info.GetAttr(name, &value).IsOK() was false.", ""),
        (f"It is not a graph input, an initializer, {'or more ' * 30}", ""),
        ("InternalError: Check failed: bits % 8 == 0 (4 vs. 0) :", ": the check `bits % 8 == 0` fails"),
        ("x" * 300, ""),
    ],
)
def test_a_title_has_whole_clauses_of_an_error_or_none(message, words):
    assert (
        title(finding(failure=Failure("error", "run", message))) == f"Add on float32[3] fails to run{words}"
    )


def test_a_title_names_the_operand_whose_type_the_result_should_have():
    graph = "(int64[1] x) => (int32[1,2] y) <int64 d = {2}, int32[2] v = {0, 1}> { y = OneHot(x, d, v) }"
    found = finding(graph, [{"x": np.int64([1])}], actual=np.int64([[0, 1]]))
    assert title(found) == "OneHot with int32 values gives the wrong type (int64, not int32)"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("w = Abs(v)", "Abs in the Loop's body"),
        ("w = Neg(x)", "a body that reads an outer value"),
        ("w = Abs(x)", "a body that applies Abs to an outer value"),
    ],
)
def test_a_title_describes_a_subgraph_before_a_later_node(body, words):
    loop = f"b (int64 i, bool c, float[3] v) => (bool d, float[3] w) {{ d = Identity(c) {body} }}"
    graph = f"""(float[3] x) => (float[3] y) <int64 n = {{2}}, float[3] k = {{1, 2, 3}}>
        {{ t = Loop(n, "", k) <body = {loop}> y = Add(t, x) }}"""
    assert f" with {words} fails" in title(finding(graph))


@pytest.mark.parametrize(
    ("actual", "saturates"),
    [
        ([0, 9, 44, 0], False),
        ([246, 10, 255, 0], False),
        ([56, 10, 255, 0], False),
        ([0, 10, 255, 200], True),
        ([0, 20, 44, 0], True),
        ([1, 9, 254, 0], True),
    ],
)
def test_a_title_says_that_a_result_does_not_saturate_only_if_that_is_all(actual, saturates):
    graph = "(float[4] x) => (uint8[4] y) <float s = {1}> { y = QuantizeLinear(x, s) }"
    found = finding(graph, [{"x": np.float32([-200, 10, 300, 0])}], actual=np.uint8(actual))
    assert ("does not saturate" not in title(found)) == saturates


def with_conditions(found, *conditions):
    return replace(found, pattern=replace(found.pattern, conditions=frozenset(conditions)))


def test_a_title_names_an_optional_operand_once_if_it_must_be_constant():
    graph = "(float[3] x) => (int8[3] y) <float s = {1}, int8 z = {0}> { y = QuantizeLinear(x, s, z) }"
    needs = (
        Condition("y_zero_point", "set", "QuantizeLinear"),
        Condition("operand", "constant", "QuantizeLinear"),
    )
    found = with_conditions(finding(graph), *needs)
    assert title(found).startswith("QuantizeLinear with constant y_scale and y_zero_point fails")


def test_the_readers_of_a_shape_do_not_make_a_pattern_long():
    graph = """(float[3] x) => (int64[1] y)
        { m = ReduceMax<axes = [0]>(x) i = Identity(m) s = Shape(i) y = Neg(s) }"""
    found = finding(from_model(parse(graph, 17)), actual=np.int64([-3]))
    assert title(with_conditions(found, Condition("axes", "set", "ReduceMax"))) == (
        "ReduceMax with axes=[0] makes a following Shape give wrong values"
    )


def test_a_title_names_what_is_absent_last():
    found = finding('(float[3] x) => (float[3] y) <float m = {1}> { y = Clip(x, "", m) }')
    found.triggers = ["with no min", "with max"]
    assert title(found) == "Clip with max and no min fails to compile: it broke"


def test_a_pytorch_title_names_the_calls_in_the_source():
    source = (
        "class Model:\n    def forward(self, x):\n        y = F.relu(x.flip(0) % -2)\n        return (y,)\n"
    )
    assert title(finding(source=source)).endswith(" fails on F.relu, x.flip and a % b: it broke")


@pytest.mark.parametrize(
    ("fails", "passes", "words"),
    [
        ([11, 12], [13], "before opset 13"),
        ([20, 28], [17], "at opset 20 and later"),
        ([11, 14], [13], "on float32[3]"),
    ],
)
def test_a_title_says_which_versions_of_an_operator_fail(fails, passes, words):
    found = finding(failure=Failure("error", "run", ""))
    note_opsets(found, fails, passes)
    assert title(found) == f"Add {words} fails to run"


def test_a_lone_node_among_idle_ones_is_not_called_several():
    found = finding(
        "(float[3] x) => (float[3] y, float[3] z) { t = Neg(x) y = Neg(t) z = Abs(t) }",
        failure=Failure("crash", "run", "died"),
    )
    pattern = Pattern.from_dict({"backend": "onnxruntime", "graph": "Neg -> Neg#2, Neg -> Abs"})
    assert title(replace(found, pattern=pattern)).startswith("A pattern of Neg and Abs")


def test_a_node_that_shares_no_tensor_with_the_wrong_one_is_named_apart():
    found = finding(
        "(float[3] x, float[3] z) => (float[3] y, float[3] w) { y = Abs(x) w = Abs(z) }", [{"x": X, "z": X}]
    )
    assert title(found) == "Abs on float32[3] fails to compile beside an unconnected Abs: it broke"


def test_an_operator_that_chooses_its_own_scale_never_fails_to_saturate():
    graph = "(float[2] x) => (uint8[2] y) { y, s, p = DynamicQuantizeLinear(x) }"
    found = finding(graph, [{"x": np.float32([0, 0])}], actual=np.uint8([255, 255]))
    assert title(found) == "DynamicQuantizeLinear on float32[2] gives wrong values"


def test_an_empty_intermediate_is_named_although_it_is_no_condition():
    graph = (
        "(float[3] x) => (float[] y) <int64[1] a = {1}, int64[1] b = {0}> { t = Slice(x, a, b) y = Abs(t) }"
    )
    assert title(finding(graph)) == "Slice -> Abs for an empty result fails to compile: it broke"


def test_a_title_does_not_name_what_its_other_words_imply():
    def titled(graph, feed, when, **fields):
        found = finding(graph, [feed], actual=np.float32([7, 7, 7]))
        pattern = Pattern.from_dict({"backend": "onnxruntime", "graph": found.pattern.graph, "when": when})
        return title(replace(found, pattern=pattern, **fields))

    graph = "(float[3] x) => (float[] y) <int64[1] a = {-99999}, int64[1] b = {3}> { y = Slice(x, a, b) }"
    assert titled(graph, {"x": X}, {"Slice.starts": "huge"}).startswith(
        "Slice with a start out of range gives"
    )
    graph = "(uint8[3] x) => (float[] y) <float s = {1}, uint8 p = {5}> { y = DequantizeLinear(x, s, p) }"
    below, when = "with x below its zero point", {"DequantizeLinear.x_zero_point": "set"}
    assert f"{below} gives" in titled(graph, {"x": np.uint8([1, 2, 3])}, when, triggers=[below])


def test_the_condition_of_a_quantized_where_is_not_its_type():
    text = """<ir_version: 8, opset_import: ["": 18, "com.microsoft": 1]>
    g (bool[1] c, uint8[1] x) => (uint8[1] y) <float s = {1}, float t = {0.5}, uint8 p = {0}>
    { y = com.microsoft.QLinearWhere(c, x, s, p, x, s, p, t, p) }"""
    feed = {"c": np.array([True]), "x": np.uint8([200])}
    found = finding(from_model(onnx.parser.parse_model(text)), [feed], actual=np.uint8([144]))
    assert title(replace(found, cause="saturation")) == "QLinearWhere on uint8 does not saturate"


@pytest.mark.parametrize(("operands", "is_named"), [("x, t", True), ("t, x", False)])
def test_a_result_that_goes_into_the_weights_is_not_taken_for_the_data(operands, is_named):
    graph = f"(float[1,1,3] x) => (float[] y) {{ t = Abs(x) y = Conv({operands}) }}"
    found = replace(finding(graph, [{"x": X.reshape(1, 1, 3)}]), blame="Fuse")
    assert ("Abs -> Conv with the result of Abs as W fails" in title(found)) == is_named


@pytest.mark.parametrize(("actual", "is_slight"), [([1, 2, 2], True), ([1, 2, 5], False)])
def test_a_quantized_result_that_is_nearly_right_is_called_so(actual, is_slight):
    graph = "(float[3] x) => (uint8[3] y) <float s = {1}> { y = QuantizeLinear(x, s) }"
    found = finding(graph, [{"x": np.float32([1, 2, 3])}], actual=np.uint8(actual))
    assert title(found).endswith("is off by one quantization step") == is_slight


@pytest.mark.parametrize(
    ("failing", "actual", "triggers"),
    [(["int32"], None, ["on int32"]), (["int32", "int64"], None, []), (["int32"], X, [])],
)
def test_the_only_type_that_gives_an_error_is_named(failing, actual, triggers):
    found = finding(actual=actual)
    note_type(found, [np.dtype(each) for each in failing], [np.dtype("int8"), np.dtype("uint8")])
    assert found.triggers == triggers


def test_an_empty_part_is_not_also_called_an_empty_result():
    graph = "(float[3] x) => (float[] y) <int64[2] s = {3, 0}> { t, y = Split(x, s) }"
    found = with_conditions(finding(graph), Condition("shape", "empty"), Condition("split", "zero", "Split"))
    assert title(found) == "Split with a part of size 0 fails to compile: it broke"


def test_a_chain_is_named_with_the_unusual_type_in_its_error():
    graph = "(int16[1] x) => (int16[] y) { t = Abs(x) y = Mul(t, t) }"
    found = finding(graph, [{"x": np.int16([1])}], Failure("error", "compile", "tensor(int16) is invalid"))
    assert title(replace(found, blame="Fuse")).startswith("Abs -> Mul on int16 fails to compile in Fuse")


@pytest.mark.parametrize(("x", "words"), [([1, 2], "is too low by one"), ([2, 2], "gives wrong values")])
def test_one_difference_of_one_may_be_chance(x, words):
    found = finding(
        "(int32[2] x) => (int32[] y) { y = Abs(x) }", [{"x": np.int32(x)}], actual=np.int32(x) - 1
    )
    assert title(found).endswith(words)


def test_an_error_that_needs_a_later_output_names_it():
    graph = "(float[3] x) => (float[] y) { t, y = LayerNormalization<epsilon = 0.1>(x, x) }"
    assert title(finding(graph)).startswith("LayerNormalization with the output Mean fails")


def test_a_four_bit_constant_is_called_a_constant():
    graph = from_model(parse("(float[1] c) => (float[] y) { y = Cast<to = 1>(c) }"))
    graph = replace(graph, inputs={}, constants={"c": np.array([1], ml_dtypes.int4)}, opset=21)
    found = with_conditions(finding(graph, [{}]), Condition("dtype", "4-bit"))
    assert title(found).startswith("Cast on a constant of type int4 fails")


def test_an_absent_input_is_named_only_if_nothing_else_is():
    graph = "(float[3] x) => (float[] y) <int64 n = {-1}> { s = SplitToSequence(x) y = SequenceAt(s, n) }"
    assert "with no split" in title(finding(graph))
    assert "no split" not in title(
        with_conditions(finding(graph), Condition("position", "negative", "SequenceAt"))
    )


def test_a_zero_point_is_not_named_as_the_trigger_of_a_failure_to_saturate():
    graph = "(float[1] x) => (uint8[1] y) <float s = {1}, uint8 p = {3}> { y = QuantizeLinear(x, s, p) }"
    found = finding(graph, [{"x": np.float32([300])}], actual=np.uint8([47]))
    found = with_conditions(
        replace(found, cause="saturation"), Condition("y_zero_point", "set", "QuantizeLinear")
    )
    assert "zero_point" not in title(found)


def test_an_open_end_and_the_role_of_a_constant_are_named():
    graph = f"""(int64[1] a) => (float[] y) <float[3] c = {{1, 2, 3}}, int64[1] b = {{{2**63 - 1}}}>
        {{ y = Slice(c, a, b) }}"""
    found = finding(graph, [{"a": np.int64([1])}])
    found = with_conditions(
        found, Condition("ends", "huge", "Slice"), Condition("operand", "constant", "Slice")
    )
    assert title(found).startswith("Slice with non-constant starts, ends=INT64_MAX and constant data fails")


def test_a_wrong_output_that_is_not_the_first_is_named():
    graph = "(float[2] x) => (float y) { t, y, p = DynamicQuantizeLinear(x) }"
    found = finding(graph, [{"x": np.float32([0, 0])}], actual=np.array(5, np.float32))
    assert title(found).endswith("gives wrong values for y_scale")


def test_a_case_that_is_left_without_inputs_is_said_to_have_none():
    found = finding("() => (int32[] y) <int32[1] c = {8}, float n = {2}> { y = Pow(c, n) }", [{}])
    found = with_conditions(found, Condition("dtype", "integer"))
    assert title(found).startswith("Pow with only constant inputs on int32 fails")


def test_a_title_names_no_operator_that_only_the_smallest_form_has():
    smallest = finding("(float[3] x) => (float[] y) { t = Abs(x) y = Exp(t) }")
    worst = finding("(float[3] x) => (int64[] y) { t = Abs(x) y = Shape(t) }", actual=np.int64([7]))
    assert title(replace(worst, smallest=smallest)).startswith("Abs on float32[3] makes a following Shape")


@pytest.mark.parametrize(
    ("inner", "subject"),
    [
        ("u = Add(a, b)", "Add between DequantizeLinear and QuantizeLinear"),
        ("t = Add(a, b) u = Relu(t)", "The pattern"),
    ],
)
def test_a_quantized_operator_is_named_as_such(inner, subject):
    text = f"""(int8[2] x, int8[2] z) => (uint8[] y) <float s = {{1}}>
        {{ a = DequantizeLinear(x, s) b = DequantizeLinear(z, s) {inner} y = QuantizeLinear(u, s) }}"""
    found = finding(text, [dict.fromkeys("xz", np.int8([1, 2]))])
    found.pattern = pattern_of("onnxruntime", make_trace(found.case.graph, found.case.inputs), ())
    assert title(found).startswith(subject)


def test_an_edge_case_that_only_the_worst_form_has_is_named_before_its_shapes():
    def of_size(n):
        text = f"(int8[{n}] x, float[{n}] s) => (float[] y) {{ y = DequantizeLinear<axis = 0>(x, s) }}"
        return finding(
            text, [{"x": np.ones(n, np.int8), "s": np.ones(n, np.float32)}], actual=np.float32([5] * n)
        )

    found = replace(of_size(2), smallest=of_size(1))
    assert title(found) == "DequantizeLinear with a per-axis x_scale gives wrong values"


def test_a_title_says_that_float64_has_only_the_precision_of_float32():
    x = np.float64([0.3, 0.7])
    found = finding(
        "(double[2] x) => (double[] y) { y = Exp(x) }", [{"x": x}], actual=np.float64(np.float32(np.exp(x)))
    )
    assert title(found).endswith("has only the precision of float32")


def test_an_error_names_the_later_output_that_it_needs_beside_its_conditions():
    found = finding("(float[3] x) => (int64[] y) { t, y = Unique<axis = 0>(x) }")
    found.pattern = Pattern.from_dict({**found.pattern.to_dict(), "when": {"Unique.axis": "set"}})
    assert title(found) == "Unique with axis=0 and the output indices fails to compile: it broke"


def test_a_wrong_type_is_that_of_the_operand_which_sets_it_although_the_indices_have_it_too():
    text = "(int32[1] x) => (int32[] y) <int64 n = {2}, int32[2] v = {0, 1}> { y = OneHot(x, n, v) }"
    found = finding(text, [{"x": np.int32([1])}], actual=np.int64([[0, 1]]))
    assert title(found) == "OneHot with int32 values gives the wrong type (int64, not int32)"


def test_a_resize_with_aligned_corners_names_an_output_of_one_element():
    text = """(float[3] x) => (float[] y) <int64[1] n = {1}>
        { y = Resize<coordinate_transformation_mode = "align_corners">(x, "", "", n) }"""
    assert title(finding(text)).startswith("Resize with an output size of 1")


def test_a_title_names_a_partial_rotation_and_not_the_positions_that_were_left_by_chance():
    text = """(float[1,1,6] x) => (float[] y) <int64[1] at = {0}, float[1,2] c = {1, 0}>
        { y = com.microsoft.RotaryEmbedding<num_heads = 1, rotary_embedding_dim = 4>(x, at, c, c) }"""
    found = finding(text, [{"x": np.ones((1, 1, 6), np.float32)}])
    assert "with a rotary_embedding_dim below the head size fails" in title(found)
    found = finding(text, found.case.inputs, actual=np.full((1, 1, 6), 9, np.float32))
    assert "with a rotary_embedding_dim below the head size gives" in title(found)


def test_an_idle_node_that_feeds_a_pattern_is_named_as_its_trigger():
    found = finding("(float[3] x) => (float[] y) { a = Identity(x) b = Exp(x) y = Mul(b, a) }")
    found.pattern = pattern_of("any", make_trace(found.case.graph, found.case.inputs), ())
    assert " with an Identity before Mul " in title(found)


def test_a_title_names_the_shorter_last_part_of_a_sequence():
    text = """(float[3] x) => (float[] y) <int64 n = {2}, int64 i = {1}>
        { s = SplitToSequence(x, n) y = SequenceAt(s, i) }"""
    assert "with a shorter last part" in title(finding(text, actual=X))


def test_a_per_axis_scale_is_named_with_the_axis_that_the_failure_needs():
    text = "(int8[2,1] x) => (float[] y) <float[2] s = {1, 2}> { y = DequantizeLinear<axis = 0>(x, s) }"
    found = finding(text, [{"x": np.int8([[1], [2]])}], actual=np.float32([[5], [7]]))
    found.pattern = Pattern.from_dict({**found.pattern.to_dict(), "when": {"DequantizeLinear.axis": "set"}})
    assert title(found) == "DequantizeLinear with a per-axis x_scale along axis=0 gives wrong values"


def test_an_error_in_the_reader_of_a_slice_names_a_start_out_of_range():
    text = """(float[3] x) => (float[] y) <int64[1] a = {-9}, int64[1] b = {1}>
        { t = Slice(x, a, b) y = Squeeze(t) }"""
    assert title(finding(text)).startswith("Slice -> Squeeze with a start out of range fails")


@pytest.mark.parametrize(("steps", "words"), [(-1, "rounds toward zero"), (1, "gives wrong values")])
def test_a_half_that_is_one_step_nearer_to_zero_is_truncated(steps, words):
    x = np.float16([-1.5, 3])
    actual = (x.view(np.int16) + steps).view(np.float16)
    assert title(
        finding("(float16[2] x) => (float16[] y) { y = Identity(x) }", [{"x": x}], actual=actual)
    ).endswith(words)


def test_a_case_without_inputs_says_so_even_if_it_has_no_other_trigger():
    found = finding("() => (float[] y) <float[2] c = {1, 2}> { y = Exp(c) }", [{}])
    assert title(found).startswith("Exp with only constant inputs on float32[2] fails")


@pytest.mark.parametrize(("read", "is_named"), [("mean", True), ("t", False)])
def test_a_title_says_if_the_second_node_reads_a_later_output_of_the_first(read, is_named):
    text = f"(float[3] x) => (float[] y) {{ t, mean = LayerNormalization(x, x) y = Erf({read}) }}"
    assert ("Erf with LayerNormalization's output Mean fails" in title(finding(text))) == is_named


@pytest.mark.parametrize(("declared", "words"), [("float32[n]", "shape"), ("int64[3]", "type")])
def test_a_title_says_what_is_wrong_with_a_declaration(declared, words):
    failure = Failure("invalid-model", "rewrite", f"the output y is declared as {declared} but is float32[3]")
    assert title(finding(failure=failure)).endswith(f"is declared with the wrong {words}")


@pytest.mark.parametrize("words", ["not a tensor", "a Array, not a tensor"])
def test_an_output_that_is_no_tensor_is_the_effect(words):
    failure = Failure("error", "run", f"TypeError: an output is {words}")
    assert title(finding(failure=failure)).endswith("returns no tensor for an output")


def test_a_long_pattern_is_not_named_after_the_nodes_that_make_and_read_its_sequence():
    text = """(float[3] x) => (float[] y) { a = SequenceEmpty() b = SequenceInsert(a, x)
        c = SequenceInsert(b, x) d = SequenceErase(c) y = ConcatFromSequence<axis = 0>(d) }"""
    assert title(finding(text)).startswith("A pattern of SequenceInsert and SequenceErase ")


def test_a_loop_whose_state_changes_its_shape_says_so():
    text = """(float[3] x) => (float[] y) <int64 n = {2}> { y = Loop(n, "", x) <
        body = b(int64 i, bool c, float[?] a) => (bool c, float[?] u) { u = Concat<axis = 0>(a, a) }> }"""
    assert " with a carried value that changes its shape fails" in title(finding(text))


def test_a_parameter_that_is_computed_from_constants_is_not_called_non_constant():
    text = "(float[3] x) => (float[] y) <int64[1] c = {3}> { t = Concat<axis = 0>(c) y = Expand(x, t) }"
    found = finding(text)
    when = {"Expand.shape": "not constant", "Concat.operand": "constant"}
    found.pattern = Pattern.from_dict({**found.pattern.to_dict(), "when": when})
    assert title(found).startswith("Concat -> Expand with shape computed from constants fails")


def test_a_body_without_nodes_is_described_by_what_it_returns():
    text = """(float[3] x) => (float[] y)
        { y = Scan(x) <num_scan_inputs = 1, body = b(float s) => (float s) {}> }"""
    assert title(finding(text)).startswith("Scan with a body that returns its own input fails")


def test_a_loop_that_does_nothing_is_described_by_what_it_passes_on():
    text = """(float[3] x) => (int64[] y) <int64 n = {2}> { s = SequenceConstruct(x) t = Loop(n, "", s) <
        body = b(int64 i, bool c, seq(float[]) a) => (bool c, seq(float[]) u) { u = Identity(a) }>
        y = SequenceLength(t) }"""
    assert "with a Loop that only passes on a sequence" in title(finding(text))


def test_a_target_size_of_one_is_no_trigger_on_a_dynamic_axis():
    text = "(float[n] x) => (float[] y) <int64[1] s = {1}> { y = Expand(x, s) }"
    assert "target size" not in title(finding(text, [{"x": X}, {"x": X[:2]}]))
    assert "target size" in title(finding(text.replace("[n]", "[3]")))


def patterned(text, feed, conditions=(), wrong="", **changes):
    found = finding(text, [feed])
    found.pattern = pattern_of("onnxruntime", make_trace(found.case.graph, [feed]), conditions, wrong)
    return replace(found, **changes)


def test_a_node_that_gets_the_wrong_result_through_another_is_not_called_unconnected():
    text = "(float[3] x) => (float[3] y, float[3] z) { y = Exp(x) t = Identity(y) z = Tanh(t) }"
    assert "if a later Tanh uses the result" in title(patterned(text, {"x": X}, wrong="y"))


def test_two_nodes_of_one_operator_each_keep_their_own_conditions():
    text = """(float[3] x, int64[1] a) => (float[] y) <int64[1] b = {-1}, int64[1] end = {3}>
        { t = Slice(x, a, end) y = Slice(t, b, end) }"""
    conditions = [Condition("starts", "not constant", "Slice"), Condition("starts", "negative", "Slice#2")]
    assert title(patterned(text, {"x": X, "a": np.int64([1])}, conditions)).startswith(
        "Slice -> Slice with non-constant starts in the first and negative starts in the second fails"
    )


def test_the_one_sequence_operator_that_has_a_condition_is_the_subject():
    text = """(float[3] x) => (float[] y) <int64 at = {-1}>
        { s = SequenceConstruct(x) t = SequenceInsert(s, x, at) y = ConcatFromSequence<axis = 0>(t) }"""
    found = patterned(text, {"x": X}, [Condition("position", "negative", "SequenceInsert")])
    assert title(found).startswith("SequenceInsert with negative position fails")


def test_a_long_pattern_that_ignores_one_setting_names_no_other():
    text = """(float[3,3] x, float[3] s) => (float[] y) <int64[3] i = {2, 0, 1}>
        { a = Gather<axis = 1>(x, i) b = Gather(x, i) t = Add(a, b) y = LayerNormalization(t, s, s) }"""
    conditions = [Condition("axis", "set", "Gather"), Condition("B", "set", "LayerNormalization")]
    found = patterned(text, {"x": np.outer(X, X + 1), "s": X}, conditions, cause=IGNORED + "axis")
    assert title(found).startswith("A decomposed EmbedLayerNorm ignores Gather's axis=1")


def test_a_title_does_not_quote_the_signature_of_a_function():
    message = "Mismatched type on argument #3 when calling: `op.f(0: Expr, 3: int) -> Expr`. Expected `int`"
    found = finding(failure=Failure("error", "import", message))
    assert title(found).endswith("fails to import: `Mismatched type on argument #3`")


def test_a_dynamic_dimension_is_named_before_the_open_end_of_a_slice():
    text = """(float[n] x) => (float[] y) <int64[1] a = {1}, int64[1] b = {9223372036854775807}>
        { y = Slice(x, a, b) }"""
    conditions = [Condition("ends", "huge", "Slice"), Condition("inputs", "dynamic")]
    assert "with a dynamic dimension and ends=INT64_MAX" in title(patterned(text, {"x": X}, conditions))


def test_an_empty_operand_is_named_even_if_no_case_without_it_could_be_run():
    text = "(float[3] x) => (float[] y) <int64[0,1] i = {}, float[0] u = {}> { y = ScatterND(x, i, u) }"
    found = patterned(text, {"x": X}, [Condition("operand", "constant", "ScatterND")])
    assert title(found).startswith("ScatterND with constant indices and updates on an empty tensor fails")


def test_a_parameter_that_could_not_be_made_constant_is_named_although_it_is_no_condition():
    text = "(float[3] x, int64[1] a) => (float[] y) <int64[1] b = {2}> { t = Slice(x, a, b) y = Exp(t) }"
    found = patterned(text, {"x": X, "a": np.int64([1])})
    assert title(found).startswith("Slice -> Exp with non-constant starts fails")
