"""Sorts and running totals, against values worked out by hand."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from single_node import decided, run

from corpus.dtypes import FLOAT32
from corpus.graph import Graph, Node, TensorType
from corpus.proto import to_model
from oracles.compare import compare
from oracles.evaluate import make_trace
from oracles.rewriting import judge_rewrite
from oracles.value import Undefined, Value


def test_top_k_gives_a_tie_to_the_lower_index():
    values, indices = run("TopK", np.int8([-128, 7, 7]), [3], outputs=2)
    assert (decided(values), decided(indices)) == ([7, 7, -128], [1, 2, 0])


def unsorted_top_k(x, count, **attrs):
    node = Node("TopK", ("x", "k"), ("v", "i"), {"sorted": 0, **attrs})
    outputs = dict.fromkeys(node.outputs, TensorType.of(x))
    graph = Graph((node,), {"x": TensorType.of(x)}, {"k": np.int64([count])}, outputs, 17)
    return make_trace(graph, [{"x": x}]).case


def test_an_unsorted_top_k_may_have_any_order_but_no_other_elements():
    (expected,) = unsorted_top_k(np.float32([3, 9, 1, 7, 5, 8]), 3).expected
    for order in map(list, permutations(range(3))):
        assert compare(expected, [np.float32([9, 8, 7])[order], np.int64([1, 5, 3])[order]]) is None
    repeated = compare(expected, [np.float32([9, 7, 9]), np.int64([1, 5, 3])])
    assert repeated.message == "sorted(v)[1] is 9.0 instead of 8.0 (1 of 3 elements wrong)"
    assert compare(expected, [np.float32([9, 8, 7]), np.int64([1, 4, 3])]).output == "i"


def test_each_row_of_an_unsorted_top_k_has_its_own_elements():
    (expected,) = unsorted_top_k(np.int32([[1, 6], [5, 2], [3, 4]]), 2, axis=0, largest=0).expected
    indices = np.int64([[2, 1], [0, 2]])
    assert compare(expected, [np.int32([[3, 2], [1, 4]]), indices]) is None
    assert compare(expected, [np.int32([[1, 2], [4, 3]]), indices]).output == "v"


def test_only_a_contest_for_the_last_place_opens_the_indices_of_an_unsorted_top_k():
    x = Value([5, 5.1, 1, 9], 0.1, FLOAT32)
    assert decided(run("TopK", x, [3], sorted=0, outputs=2)[1].members) == [0, 1, 3]
    assert decided(run("TopK", x, [2], sorted=0, outputs=2)[1].members) == [None, None]


@pytest.mark.parametrize("largest", [0, 1])
def test_an_unsorted_top_k_admits_every_operand_within_its_bounds(largest):
    rng = np.random.default_rng(0)
    x = Value(rng.integers(0, 12, (500, 5)), rng.choice([0, 0, 0.5, 1], (500, 5)), FLOAT32)
    values, indices = (each.members for each in run("TopK", x, [3], largest=largest, sorted=0, outputs=2))
    assert 0.1 < indices.undecided.mean() < 0.5
    for _ in range(20):
        real = np.float32(x.data + x.err * rng.integers(-1, 2, x.shape))
        top = np.argsort(-real if largest else real, kind="stable")[:, :3]
        assert not indices.expected().wrong_elements(np.sort(top)).any()
        assert not values.expected().wrong_elements(np.sort(np.take_along_axis(real, top, 1))).any()


def test_a_rewriter_may_fold_an_unsorted_top_k_in_any_order():
    case = unsorted_top_k(np.float32([3, 9, 1, 7]), 2)

    def folded(*indices):
        constants = {"v": np.float32([9, 7]), "i": np.int64(indices)}
        return to_model(replace(case.graph, nodes=(), constants=constants)).SerializeToString()

    assert judge_rewrite(case, case.model.SerializeToString()) is None
    assert judge_rewrite(case, folded(3, 1)) is None
    assert judge_rewrite(case, folded(2, 1)).output == "i"


def test_a_score_that_equals_the_threshold_is_kept():
    boxes, scores = np.float32([[[0, 0, 1, 1], [2, 2, 3, 3]]]), np.float32([[[0.25, 0.5]]])
    assert decided(run("NonMaxSuppression", boxes, scores, 9, None, np.float32(0.5))) == [[0, 0, 1]]


def test_what_reads_an_unsorted_top_k_cannot_rely_on_its_order():
    x = np.float32([3, 9, 1, 7, 5, 8])
    assert [decided(each) for each in run("TopK", x, [4], sorted=0, outputs=2)] == [[None] * 4] * 2
    assert [decided(each) for each in run("TopK", x, [1], sorted=0, outputs=2)] == [[9], [1]]


def test_a_wide_bound_contests_every_place_that_it_reaches():
    values, indices = run("TopK", Value([9, 5, 4, 3, 1], [0, 2.5, 0, 0, 0], FLOAT32), [5], outputs=2)
    assert decided(indices) == [0, None, None, None, 4]
    assert values.err.tolist() == [0, 2.5, 1, 0.5, 0]


def test_unique_slices_keep_the_order_of_first_occurrence():
    results = run("Unique", [[2, 1, 2], [0, 5, 0]], axis=1, sorted=0, outputs=4)
    assert [decided(each) for each in results] == [[[2, 1], [0, 5]], [0, 1], [0, 1, 0], [2, 1]]


def test_unique_is_open_if_elements_may_be_equal():
    with pytest.raises(Undefined):
        run("Unique", Value([1, 1.1], 0.1, FLOAT32))


def test_an_exclusive_total_never_sees_its_own_element():
    assert decided(run("CumSum", [np.inf, 2, 3], 0, exclusive=1, reverse=1)) == [5, 3, 0]
    assert decided(run("CumProd", [2, 0, 3], 0, exclusive=1, opset=26)) == [1, 2, 0]


def test_boxes_are_suppressed_only_above_the_threshold():
    boxes, scores = np.float32([[[0, 0, 2, 2], [2, 3, 0, 1]]]), np.float32([[[0.5, 0.9]]])  # overlap 1/3
    assert decided(run("NonMaxSuppression", boxes, scores, 9, np.float32(0.33))) == [[0, 0, 1]]
    assert decided(run("NonMaxSuppression", boxes, scores, 9, np.float32(0.34))) == [[0, 0, 1], [0, 0, 0]]
