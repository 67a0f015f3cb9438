"""The edge case that a title names."""

import numpy as np
import onnx
import pytest
from findings import finding
from real_compilers import traced

from corpus.proto import from_model
from fuzz.findings.particulars import edge_case_cause, particulars
from fuzz.graphs.cut import draft_of
from fuzz.graphs.editing import map_data
from fuzz.graphs.resizing import refitted
from fuzz.grouping.causes import EDGE_CASE, SKIPPED_INPUT
from fuzz.grouping.conditions import nodes_in
from oracles.evaluate import make_trace

SLICE = (
    "(float[1,2,2,2] x) => (float[] y) <int64[1] a = {{{}}}, int64[1] b = {{1}}> {{ y = Slice(x, a, b, b) }}"
)
LOOP = """(float[1,2,2,2] x) => (float[] y) <int64 n = {{{}}}>
    {{ y = Loop(n, "", x) <body = b (int64 i, bool c, float[] v) => (bool d, float[] w)
    {{ d = Identity(c) w = Neg(v) }}> }}"""


def particular(at, error=""):
    return next(iter(particulars(at, error)), "")


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        (SLICE.format(-3), "with a start out of range"),
        (SLICE.format(-1), ""),
        (LOOP.format(0), "with zero iterations"),
        (LOOP.format(2), ""),
    ],
)
def test_a_phrase_is_given_only_where_it_is_true(text, phrase):
    (at,) = nodes_in(traced(text, {"x": np.ones((1, 2, 2, 2), np.float32)})).values()
    assert particular(at) == phrase


@pytest.mark.parametrize(
    ("attributes", "kind"), [("axis = 0", "per-axis"), ("axis = 0, block_size = 1", "blocked")]
)
def test_a_scale_is_named_by_its_granularity(attributes, kind):
    text = (
        f"(int8[2] x) => (float[] y) <float[2] s = {{1, 2}}> {{ y = DequantizeLinear<{attributes}>(x, s) }}"
    )
    (at,) = nodes_in(traced(text, {"x": np.ones(2, np.int8)}, opset=21)).values()
    assert particular(at) == f"with a {kind} x_scale"


def test_the_empty_scales_of_an_old_resize_are_named_only_if_the_error_names_them():
    text = "(float[2] x) => (float[] y) <float[0] e = {}, int64[1] n = {4}> { y = Resize(x, e, e, n) }"
    (at,) = nodes_in(traced(text, {"x": np.ones(2, np.float32)}, opset=11)).values()
    assert particular(at, "Only one of scales and sizes can be given") == "with an empty scales tensor"
    assert particular(at, "Something else") == particular(at) == ""


@pytest.mark.parametrize(("sizes", "phrase"), [("0, 2", "with a part of size 0"), ("1, 1", "")])
def test_an_empty_part_of_a_split_is_named(sizes, phrase):
    text = f"(float[2] x) => (float[] y) <int64[2] s = {{{sizes}}}> {{ t, y = Split(x, s) }}"
    (at,) = nodes_in(traced(text, {"x": np.ones(2, np.float32)})).values()
    assert particular(at, "the indices must be sorted") == phrase


@pytest.mark.parametrize(("operands", "phrase"), [("x", "with no split"), ("x, s", "")])
def test_a_sequence_that_is_split_without_sizes_is_named(operands, phrase):
    nodes = f"t = SplitToSequence({operands}) y = SequenceLength(t)"
    text = f"(float[2] x) => (int64 y) <int64 s = {{1}}> {{ {nodes} }}"
    at, _ = nodes_in(traced(text, {"x": np.ones(2, np.float32)})).values()
    assert particular(at, "it has no len()") == phrase


@pytest.mark.parametrize(
    ("heads", "phrase"), [(1, "with a rotary_embedding_dim below the head size"), (2, "")]
)
def test_a_rotation_of_part_of_each_head_is_named(heads, phrase):
    text = f"""(float[1,1,4] x, float[1,1,1] c) => (float[] y)
        {{ y = RotaryEmbedding<num_heads = {heads}, rotary_embedding_dim = 2>(x, c, c) }}"""
    feed = {"x": np.ones((1, 1, 4), np.float32), "c": np.ones((1, 1, 1), np.float32)}
    (at,) = nodes_in(traced(text, feed, opset=23)).values()
    assert particular(at) == phrase


def test_an_empty_part_is_not_named_if_the_sizes_come_at_run_time():
    feed = {"x": np.ones(2, np.float32), "s": np.int64([0, 2])}
    (at,) = nodes_in(traced("(float[2] x, int64[2] s) => (float[] y) { t, y = Split(x, s) }", feed)).values()
    assert particular(at) == ""


@pytest.mark.parametrize(("keys", "phrase"), [(2, "with fewer queries than keys"), (1, "")])
def test_a_causal_mask_that_is_not_square_is_named(keys, phrase):
    text = f"""(float[1,1,1,2] q, float[1,1,{keys},2] k) => (float[] y)
        {{ y = Attention<is_causal = 1>(q, k, k) }}"""
    feed = {"q": np.ones((1, 1, 1, 2), np.float32), "k": np.ones((1, 1, keys, 2), np.float32)}
    (at,) = nodes_in(traced(text, feed, opset=23)).values()
    assert particular(at) == phrase


@pytest.mark.parametrize(
    ("target", "phrase"),
    [
        ([3], "with an input of higher rank than the target"),
        ([1, 3], "with a target size of 1 for a longer axis"),
        ([2, 2, 3], ""),
    ],
)
def test_an_expand_that_broadcasts_its_target_is_named(target, phrase):
    text = f"(float[2,3] x, int64[{len(target)}] s) => (float[] y) {{ y = Expand(x, s) }}"
    (at,) = nodes_in(traced(text, {"x": np.ones((2, 3), np.float32), "s": np.int64(target)})).values()
    assert particular(at) == phrase


@pytest.mark.parametrize(("count", "phrase"), [(8, "with a shift of the type's width or more"), (7, "")])
def test_a_shift_that_leaves_no_bit_is_named(count, phrase):
    text = '(uint8[1] x) => (uint8[] y) { y = BitShift<direction = "LEFT">(x, x) }'
    (at,) = nodes_in(traced(text, {"x": np.uint8([count])}, opset=28)).values()
    assert particular(at) == phrase


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LOOP.format(0), EDGE_CASE + "with zero iterations"),
        (LOOP.format(2), SKIPPED_INPUT),
        ('(float[1,2,2,2] x) => (float[] y) { y = Einsum<equation = "abcD->D">(x) }', "upper-case letters"),
        ('(float[1,2,2,2] x) => (float[] y) { y = Einsum<equation = "abcd->d">(x) }', ""),
    ],
)
def test_an_edge_case_that_is_left_is_the_likely_cause(text, cause):
    assert edge_case_cause(finding(text, [{"x": np.ones((1, 2, 2, 2), np.float32)}])) == cause


@pytest.mark.parametrize(("rank", "phrase"), [(4, ""), (5, "on more than four axes")])
def test_more_axes_than_an_image_has_are_named(rank, phrase):
    x = np.ones((1,) * rank, np.float32)
    (at,) = nodes_in(traced(f"(float{list(x.shape)} x) => (float[] y) {{ y = Exp(x) }}", {"x": x})).values()
    assert particular(at) == phrase


def test_a_batch_with_a_past_has_unequal_lengths_and_can_shrink_to_its_shorter_sequence():
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 18, "com.microsoft": 1]>
        g (float[2,1,8] x, float[2,1,2,8] past) => (float[] y) <int32[2] ends = {0, 2}, int32 total = {3}> {
            y, k, v = com.microsoft.GroupQueryAttention<num_heads = 1, kv_num_heads = 1>
                (x, x, x, past, past, ends, total)
        }""")
    feed = {"x": np.ones((2, 1, 8), np.float32), "past": np.ones((2, 1, 2, 8), np.float32)}
    trace = make_trace(from_model(model), [feed])
    assert particular(*nodes_in(trace).values()) == "with unequal seqlens_k"
    first = refitted(map_data(draft_of(trace), lambda array: array[:1])).traced()
    assert first.graph.constants["ends"].tolist() == [2] and not particular(*nodes_in(first).values())


@pytest.mark.parametrize(
    ("size", "phrase"), [(2, ""), (1, "with an attn_mask that is shorter than the keys")]
)
def test_an_error_for_a_short_mask_names_its_length(size, phrase):
    text = f"(float[1,1,2,1] x, bool[2,{size}] m) => (float[] y) {{ y = Attention(x, x, x, m) }}"
    feed = {"x": np.ones((1, 1, 2, 1), np.float32), "m": np.ones((2, size), bool)}
    assert particular(*nodes_in(traced(text, feed, opset=23)).values(), "inconsistent length") == phrase


def test_unequal_parts_are_named_whichever_input_set_has_them():
    feeds = [{"x": np.ones(size, np.float32)} for size in (4, 5)]
    trace = traced("(float[n] x) => (float[] y) { t, y = Split<num_outputs = 2>(x) }", *feeds)
    assert particular(*nodes_in(trace).values()) == "into unequal parts"
