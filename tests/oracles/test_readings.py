"""What the ordinary reading adds to the strict one, and what it must leave open."""

import numpy as np
import pytest
from single_node import decided, run

from corpus.dtypes import FLOAT32
from oracles.readings import ordinary
from oracles.value import Undefined, Value

NAN, INF = np.nan, np.inf
f32, i8, i32, u8, u32 = np.float32, np.int8, np.int32, np.uint8, np.uint32


def node(op, *inputs, **attrs):
    return lambda: run(op, *inputs, **attrs)


ANSWERS = {
    "int8 sum": (node("Add", i8([127, 1]), i8(1)), [-128, 2]),
    "uint64 difference": (node("Sub", np.uint64(0), np.uint64(1)), 2**64 - 1),
    "int16 product": (node("Mul", np.int16([300]), np.int16([-300])), [-24464]),
    "uint16 product": (node("Mul", np.uint16([300]), np.uint16([300])), [24464]),
    "Neg": (node("Neg", i8([-128])), [-128]),
    "Abs": (node("Abs", i8([-128])), [-128]),
    "ReduceSum": (node("ReduceSum", u32([2**32 - 1, 3])), [2]),
    "ReduceL1": (node("ReduceL1", u32([2**32 - 1, 3])), [2]),
    "ReduceSumSquare": (node("ReduceSumSquare", u32([2**16 + 1, 2])), [2**17 + 5]),
    "ReduceProd": (node("ReduceProd", np.uint64([2**63 + 1, 6])), [6]),
    "CumSum": (node("CumSum", u32([2**32 - 1, 3]), 0), [2**32 - 1, 2]),
    "CumProd": (node("CumProd", u32([2**31 + 1, 2]), 0, opset=26), [2**31 + 1, 2]),
    "integer MatMul": (node("MatMul", u32([2**31, 1]), u32([2, 7])), 7),
    "scattered sum": (node("ScatterElements", u8([200]), [0], u8([100]), reduction="add"), [44]),
    "BitShift": (node("BitShift", u8([129]), u8([1]), direction="LEFT"), [2]),
    **{op: (node(op, f32([NAN, 1]), f32([1, NAN])), [NAN, NAN]) for op in ("Max", "Min")},
    **{op: (node(op, f32([1, NAN, INF])), [NAN]) for op in ("ReduceMax", "ReduceMin")},
    **{op: (node(op, f32([1, NAN, INF])), [1]) for op in ("ArgMax", "ArgMin")},
    **{op: (node(op, f32([NAN])), [NAN]) for op in ("Relu", "HardSigmoid", "Celu", "Sign")},
    "MaxPool": (node("MaxPool", f32([[[NAN, 1, 2]]]), kernel_shape=[2]), [[[NAN, 2]]]),
    "GlobalMaxPool": (node("GlobalMaxPool", f32([[[NAN, 1]]])), [[[NAN]]]),
    "scattered maximum": (node("ScatterND", f32([1]), [[0]], f32([NAN]), reduction="max"), [NAN]),
    "Clip": (node("Clip", f32([NAN, INF, -INF]), f32(0)), [NAN, INF, 0]),
    "Pow": (node("Pow", f32([INF, -INF, 2, NAN]), f32([0.5, 3, -INF, 0])), [INF, -INF, 0, 1]),
    "MatMul": (node("MatMul", f32([[INF, 1], [1, 1]]), f32([[-2, 0], [1, 1]])), [[-INF, NAN], [-1, 1]]),
    "Resize": (node("Resize", f32([1, INF]), None, f32([2])), [1, 1, INF, INF]),
    "Softplus": (node("Softplus", f32([100])), [100]),
    "ReduceLogSumExp": (node("ReduceLogSumExp", f32([1000, 0]), opset=13), [1000]),
}

NO_ANSWER = {
    "int32 sum": node("Add", i32([2**31 - 1]), i32([1])),
    "int64 negation": node("Neg", np.int64([-(2**63)])),
    "int32 partial sum": node("ReduceSum", i32([2**31 - 1, 1, -5])),
    "uint16 product beyond int": node("Mul", np.uint16([65535]), np.uint16([65535])),
    "division by zero": node("Div", f32([1, 0]), f32(0)),
    "zero to a negative power": node("Pow", f32([0, 0]), f32([-1, -INF])),
    "the root of -inf": node("Pow", f32([-INF]), f32([0.5])),
    "cast out of range": node("Cast", f32([300, -1, NAN]), to=2),
    "oversize shift": node("BitShift", u8([1]), u8([8]), direction="LEFT"),
    "a tie of NaNs": node("ArgMax", f32([NAN, NAN])),
    "a tie within rounding": node("ArgMax", Value([1, 1.1], 0.1, FLOAT32)),
    "a tie of pixels": lambda: run("Resize", f32([1, 2]), None, None, [3])[1],
    "a float that may overflow": node("Add", f32([3e38]), f32([3e38])),
    "an uncertain sign": node("MatMul", f32([INF]), Value([0.1], 0.2, FLOAT32)),
    "an overflow beside an infinity": node("MatMul", f32([INF, -3e38]), f32([1, 2])),
    "a window of padding": lambda: run("MaxPool", f32([[[NAN]]]), kernel_shape=[1], pads=[1, 0])[..., 0],
    "an undecided NaN": node("Relu", Value([NAN], INF, FLOAT32)),
    "an undecided integer": node("Add", Value([255], INF, np.dtype(u8)), u8([1])),
}


@pytest.mark.parametrize("name", ANSWERS)
def test_only_the_ordinary_reading_gives_numpys_answer(name):
    compute, answer = ANSWERS[name]
    with ordinary():
        result = compute()
    assert not result.undecided.any()
    np.testing.assert_array_equal(result.array(), np.array(answer, result.dtype), strict=True)
    assert compute().undecided.any()


@pytest.mark.parametrize("name", NO_ANSWER)
def test_ties_and_what_c_leaves_undefined_stay_open(name):
    with ordinary():
        assert NO_ANSWER[name]().undecided.all()


@pytest.mark.parametrize(("a", "b"), [(1, 0), (-128, -1)])
def test_a_division_that_may_trap_stays_wholly_open(a, b):
    with ordinary(), pytest.raises(Undefined):
        run("Div", i8([a]), i8([b]))


def test_a_decided_element_keeps_its_bound():
    with ordinary():
        result = run("Relu", Value([NAN, 2], [0, 0.5], FLOAT32))
    assert (result.err.tolist(), decided(result[1])) == ([0, 0.5], 2)


def test_crossed_bounds_of_clip_are_settled_only_from_opset_13():
    assert run("Clip", f32([0, 9]), f32(4), f32(2), opset=13).data.tolist() == [2, 2]
    with pytest.raises(Undefined):
        run("Clip", f32([0, 9]), f32(4), f32(2), opset=12)
