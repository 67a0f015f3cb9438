"""Right results lie within the bounds, and the generator reaches all that the schemas offer."""

from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from onnx import defs
from single_node import run

import fuzz.strategies.operators  # noqa: F401
from benchmarks.sharpness import cases_of, versions
from corpus.microsoft import OPERATORS
from corpus.schema import schema
from fuzz.strategies.contents import STYLES, contents
from fuzz.strategies.registry import STRATEGIES
from oracles.bounds import products
from oracles.registry import MEANINGS
from oracles.value import Undefined, Value

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
floats = pytest.mark.parametrize("dtype", [np.dtype(np.float32), np.dtype(np.float16)], ids=str)


def in_turn(terms):
    """Along the last axis, and rounded at each step, which NumPy's own float16 sum is not."""
    return np.add.accumulate(terms, -1, terms.dtype)[..., -1]


def pairwise(terms):
    half = terms.shape[-1] // 2
    return pairwise(terms[..., :half]) + pairwise(terms[..., half:]) if half else terms[..., 0]


def in_lanes(terms):
    return in_turn(np.stack([in_turn(terms[..., lane::4]) for lane in range(min(4, terms.shape[-1]))], -1))


ORDERS = {
    "forward": in_turn,
    "backward": lambda terms: in_turn(terms[..., ::-1]),
    "sorted": lambda terms: in_turn(np.sort(terms)),
    "pairwise": pairwise,
    "lanes": in_lanes,
    "wide": lambda terms: terms.sum(-1, np.float64).astype(terms.dtype),
}


def softmax(add, x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers * (1 / add(powers))[..., None]


def layer_normalization(add, x, scale):
    work = x.astype(np.float32)  # the default stash_type
    deviation = work - (add(work) / x.shape[-1])[..., None]
    variance = add(deviation * deviation) / x.shape[-1]
    return (deviation / np.sqrt(variance + 1e-5)[..., None]).astype(x.dtype) * scale


# For two matrices of one shape: the reference's result, and NumPy's with the sums done by `add`.
SUMS = {
    "ReduceSum": lambda add, a, b: (run("ReduceSum", a, axes=[1], keepdims=0), add(a)),
    "ReduceMean": lambda add, a, b: (run("ReduceMean", a, axes=[1], keepdims=0), add(a) * (1 / a.shape[1])),
    "ReduceL2": lambda add, a, b: (run("ReduceL2", a, axes=[1], keepdims=0), np.sqrt(add(a * a))),
    "CumSum": lambda add, a, b: (run("CumSum", a, np.int64(1))[:, -1], add(a)),
    "MatMul": lambda add, a, b: (run("MatMul", a, b.T), add(a[:, None] * b)),
    "Gemm": lambda add, a, b: (
        run("Gemm", a, b[:1], b[:, :1], alpha=1.5, transB=1)[:, 0],
        add(np.hstack([b[:, :1], a * 1.5 * b[0]])),
    ),
    "Softmax": lambda add, a, b: (run("Softmax", a), softmax(add, a)),
    "LayerNormalization": lambda add, a, b: (
        run("LayerNormalization", a, b[0]),
        layer_normalization(add, a, b[0]),
    ),
}

UNARY = {
    "Abs": np.abs,
    "Neg": np.negative,
    "Exp": np.exp,
    "Log": np.log,
    "Sqrt": np.sqrt,
    "Sin": np.sin,
    "Cos": np.cos,
    "Tan": np.tan,
    "Atan": np.arctan,
    "Cosh": np.cosh,
    "Tanh": np.tanh,
    "Floor": np.floor,
    "Round": np.rint,
    "Sign": np.sign,
    "Reciprocal": np.reciprocal,
    "Relu": lambda x: np.maximum(x, 0),
    "Sigmoid": lambda x: 0.5 + 0.5 * np.tanh(x / 2),
    "Softsign": lambda x: x / (1 + np.abs(x)),
}
BINARY = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide, "Max": np.maximum}


def share_checked(value, actual):
    assert actual.dtype == value.dtype
    wrong = value.expected().wrong_elements(actual)
    assert not wrong.any(), (actual[wrong], value.data[wrong], value.err[wrong])
    return 1 - value.undecided.mean()


@floats
@pytest.mark.parametrize("op", SUMS)
def test_every_order_of_summation_is_within_the_bound(op, dtype):
    rng, shares = np.random.default_rng(0), []
    for style in dict.fromkeys(STYLES):
        for length in (1, 2, 7, 65):
            a, b = (contents(rng, dtype, (6, length), style) for _ in range(2))
            shares += [share_checked(*SUMS[op](add, a, b)) for add in ORDERS.values()]
    assert np.mean(shares) > 0.7


@floats
@pytest.mark.parametrize("kept_wide", [False, True])
def test_bounds_hold_along_chains(dtype, kept_wide):
    """A compiler may round each intermediate, or keep it in a wider type."""
    rng, shares = np.random.default_rng(0), []
    for _ in range(300):
        arrays = [contents(rng, dtype, (64,), rng.choice(STYLES)) for _ in range(2)]
        pool = [(Value.of(array), array.astype(np.float64 if kept_wide else dtype)) for array in arrays]
        for op in rng.choice([*UNARY, *list(BINARY) * 3], 5).tolist():
            values, operands = zip(pool[-1], *[pool[rng.integers(len(pool))]] * (op in BINARY))
            pool.append((run(op, *values), (UNARY | BINARY)[op](*operands)))
            shares.append(share_checked(pool[-1][0], pool[-1][1].astype(dtype)))
    assert np.mean(shares) > 0.7


def test_sums_of_small_whole_numbers_are_exact():
    a = np.arange(-6, 6, dtype=np.float32).reshape(3, 4)
    assert not run("MatMul", a, a.T).err.any()
    assert run("MatMul", a + 0.1, a.T).err.all()


def test_every_meaning_has_a_strategy_and_the_reverse():
    assert MEANINGS.keys() ^ STRATEGIES.keys() == {"Constant"}  # the builder makes one for any constant


def listed(heading, column):
    page = (Path(__file__).parents[2] / "docs" / "reference" / "operators.md").read_text("utf-8")
    section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    rows = [line.split("|")[1:] for line in section.splitlines() if line.startswith("| ")]
    return sorted(name.strip() for row in rows[1:] for name in row[column].split(","))


def test_the_docs_list_each_operator_as_covered_or_left_out():
    standard = {each.name for each in defs.get_all_schemas() if not each.domain}
    assert listed("By topic", 1) == sorted(MEANINGS.keys() - OPERATORS.keys())
    assert listed("ONNX Runtime's own", 0) == sorted(each.rpartition(".")[2] for each in OPERATORS)
    assert listed("Left out", 0) == sorted(standard - MEANINGS.keys())


def test_mod_has_the_special_values_that_its_text_lists():
    a, b = np.float32([3, np.inf, 3]), np.float32([np.inf, 2, 0])
    result = run("Mod", a, b, fmod=1, opset=13)
    np.testing.assert_array_equal(result.data, [3, np.nan, np.nan])
    assert not result.err.any()
    assert run("Mod", a, b, fmod=1, opset=12).undecided.all()


UNREACHED = {
    "com.microsoft.GroupQueryAttention": ({"output 1 absent", "output 2 absent"}, "older releases need both"),
    "com.microsoft.MatMulNBits": ({"g_idx given"}, "it is deprecated"),
    "com.microsoft.MultiHeadAttention": ({"key absent", "value absent"}, "the CPU has no packed inputs"),
    "com.microsoft.SkipSimplifiedLayerNormalization": ({"output 1"}, "this normalization has no mean"),
    "Constant": ({"sparse_value", "value_string", "value_strings"}, "only dense numbers are supported"),
    "BatchNormalization": ({"output 3", "output 4"}, "training mode has no formula before opset 14"),
}


def offered(spec):
    return {
        *spec.attributes,
        *(f"{spec.inputs[i]} {state}" for i in spec.optional for state in ("given", "absent")),
        *(f"output {i}" for i in range(len(spec.output_types))),
        *(f"output {i} absent" for i in range(spec.min_outputs, len(spec.output_types))),
    }


def used(node, spec):
    given, taken = ({i for i, name in enumerate(names) if name} for names in (node.inputs, node.outputs))
    return {
        *node.attrs,
        *(f"{spec.inputs[i]} {'given' if i in given else 'absent'}" for i in spec.optional),
        *(f"output {i}" + " absent" * (i not in taken) for i in range(len(spec.output_types))),
    }


@pytest.mark.parametrize("op", sorted(MEANINGS))
def test_cases_reach_every_attribute_and_optional_input_and_output(op):
    excused = UNREACHED[op][0] if op in UNREACHED else set()
    left = set().union(*map(offered, versions(op)))
    for case in islice(cases_of(op, seed=0), 1000):
        for node in case.graph.walk():
            if node.operator == op:
                left -= used(node, schema(op, case.graph.opset))
        if left <= excused:
            break
    assert left == excused


def test_a_product_that_overflows_if_its_scale_comes_last_is_undecided():
    largest, half = (Value.of(np.array([each], np.float32)) for each in (3.4e38, -0.75))
    assert products(np.matmul, largest, half, 1).undecided
    assert not products(np.matmul, half, half, 1).undecided


def test_softplus_is_open_where_its_formula_overflows_and_mish_is_not():
    x = np.array([1, 100], np.float32)
    assert run("Softplus", x).undecided.tolist() == [False, True]
    assert not run("Softplus", x, opset=29).undecided.any()
    assert not run("Mish", x).undecided.any()


def test_bits_shifted_out_are_open_until_the_spec_discards_them():
    x, by = np.array([3, 5], np.uint8), np.array(6, np.uint8)
    assert run("BitShift", x, by, direction="LEFT").undecided.tolist() == [False, True]
    assert run("BitShift", x, by, direction="LEFT", opset=28).exact().tolist() == [192, 64]


def test_an_empty_set_has_a_value_only_from_opset_13():
    assert run("ReduceMax", np.zeros(0, np.float32), opset=13).exact().tolist() == [-np.inf]
    with pytest.raises(Undefined):
        run("ReduceMax", np.zeros(0, np.float32), opset=12)


@pytest.mark.parametrize("op", ["Sinh", "Cosh"])
def test_a_hyperbolic_function_is_open_where_its_exponential_overflows(op):
    assert run(op, np.float32([80, 89, -89])).undecided.tolist() == [False, True, True]
