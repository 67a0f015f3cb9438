"""What the generator gives."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings

import fuzz
from corpus.dtypes import DTYPES
from corpus.errors import UserError
from corpus.files import case_files
from corpus.proto import from_model, invalidity, to_model
from fuzz.graphs.queries import constant_names
from fuzz.strategies.generator import BLOCK, CaseGenerator
from fuzz.strategies.options import Options
from fuzz.strategies.registry import STRATEGIES
from oracles.evaluate import make_trace
from oracles.readings import ordinary

SEEDED = settings(derandomize=True, database=None, deadline=None, phases=[Phase.generate])


def sample(count, **options):
    source = CaseGenerator(Options.checked(**options), seed=1)
    return [source[index * 5] for index in range(count)]


@pytest.fixture(scope="module")
def default():
    return sample(700)


def test_the_checker_seldom_has_a_case_to_turn_away(monkeypatch):
    monkeypatch.setattr("fuzz.strategies.graphs.invalidity", lambda model: None)
    assert len([reason for each in sample(700) if (reason := invalidity(each.case.model))]) <= 1


def test_a_case_that_shape_inference_gets_wrong_is_not_generated(monkeypatch):
    """The length of the Slice is unknown, and an Einsum's inference broadcasts 1 against that to 1."""

    def einsum(g, op):
        x = g.fresh(np.dtype("f"), (22,), constant=False)
        part = g.add("Slice", x, starts=g.given(np.int64([0]), constant=g.chance(0.5)), ends=[22])
        g.add(op, g.fresh(x.dtype, (1, 2, 4)), part, equation="...ij,...->...j")

    monkeypatch.setitem(STRATEGIES, "Einsum", STRATEGIES["Einsum"]._replace(draw=einsum))
    options = {"ops": ["Einsum", "Slice"], "max_nodes": 3, "opset": 15}  # no other test caches their menu
    assert not any(invalidity(each.case.model) for each in sample(30, **options))
    monkeypatch.setattr("fuzz.strategies.graphs.invalidity", lambda model: None)
    assert any(invalidity(each.case.model) for each in sample(30, **options))


def nodes_of(op, count, **options):
    """Each node of this operator, with the values of its inputs and of its first output."""
    for each in sample(count, ops=[op], max_nodes=1, **options):
        (node,), scope = each.graph.nodes, each.values[0]
        yield node, [scope.get(name) for name in node.inputs], scope[node.outputs[0]]


@pytest.mark.parametrize("op", ["MatMul", "ReduceSum"])
def test_long_float16_sums_are_generated_and_decided(op):
    def terms(x, y):
        return x[0].shape[-1] if op == "MatMul" else x[0].size // y.size

    long = [y for _, x, y in nodes_of(op, 900, dtypes=["float16"]) if y.size and terms(x, y) > 250]
    assert len(long) >= 5
    assert np.mean([y.expected().sharp.mean() for y in long]) > 0.95


@pytest.mark.parametrize("op", ["LeakyRelu", "PRelu", "Elu", "Selu", "ThresholdedRelu", "Shrink"])
def test_nan_goes_into_an_activation(op):
    assert sum((x[0].nan & ~y.undecided).any() for _, x, y in nodes_of(op, 100, dtypes=["float32"])) >= 5


def test_resize_has_fractional_lengths_of_which_only_the_shape_is_decided():
    assert 3 <= sum(y.size and y.undecided.all() for _, _, y in nodes_of("Resize", 200)) <= 20


def test_top_k_leaves_several_results_unsorted():
    assert any(node.attrs.get("sorted") == 0 and x[1].data > 1 for node, x, _ in nodes_of("TopK", 60))


def test_a_score_equals_the_threshold_of_non_max_suppression():
    inputs = [x for _, x, _ in nodes_of("NonMaxSuppression", 60) if x[4:] and x[4]]
    assert any((x[1].data == x[4].data).any() for x in inputs)


def test_a_model_survives_the_trip_through_protobuf(default):
    assert all(to_model(from_model(each.case.model)) == each.case.model for each in default)


def test_types_ranks_sizes_and_opsets_are_reached(default):
    values = [value for each in default for value in each.values[0].values()]
    assert {value.dtype for value in values} == set(DTYPES)
    assert {value.rank for value in values} >= set(range(6))
    assert {size for value in values for size in value.shape} >= {0, 1, 17, 33, 65, 257}
    assert {each.graph.opset for each in default} >= {11, 13, 17, 21, 23}
    assert np.mean([each.case.decided for each in default]) > 0.95


def test_a_few_cases_are_open_but_have_an_ordinary_answer(default):
    cases = [each.case for each in default if each.case.compared < 1]
    with ordinary():
        gains = [make_trace(case.graph, case.inputs).case.compared - case.compared for case in cases]
    assert 0.004 < np.count_nonzero(gains) / len(default) < 0.04
    assert max(gains) > 0.1


def test_one_model_runs_at_several_sizes(default):
    steps = set()
    for each in default:
        for name, kind in each.graph.inputs.items():
            if "n" in kind.shape:
                first, *others = (feed[name].shape[kind.shape.index("n")] for feed in each.case.inputs)
                steps |= {size if size < 2 else "larger" if size > first else "smaller" for size in others}
    assert steps == {0, 1, "larger", "smaller"}


def test_a_case_depends_on_nothing_but_seed_and_index():
    one, other = (CaseGenerator(Options.checked(), seed=3) for _ in range(2))
    forward = [case_files(one[index].case) for index in range(40)]
    assert forward == [case_files(other[index].case) for index in reversed(range(40))][::-1]
    assert len({files["model.onnx"] for files in forward}) == 40
    assert case_files(CaseGenerator(Options.checked(), seed=4)[0].case) != forward[0]


def test_a_block_shares_its_opset():
    source = CaseGenerator(Options.checked(), seed=3)
    blocks = [{source[block * BLOCK + at].graph.opset for at in range(BLOCK)} for block in range(4)]
    assert [len(each) for each in blocks] == [1] * 4
    assert len(set().union(*blocks)) > 1


def test_options_are_kept():
    for each in sample(
        60, ops=["Add", "Pad", "Cast", "Relu"], exclude_ops=["Relu"], dtypes=["int32"], opset=14
    ):
        assert set(each.graph.operators()) <= {"Add", "Pad", "Cast"}
        assert each.graph.opset == 14
        assert {kind.dtype.name for kind in each.graph.outputs.values()} <= {"int32", "int64"}
    assert {len(each.graph.operators()) for each in sample(150, max_nodes=2)} == {1, 2}


def test_pad_comes_in_every_form():
    forms = set()
    for each in sample(200, ops=["Pad", "Concat", "Constant"]):
        constants = constant_names(each.graph)
        for node in each.graph.nodes:
            if node.op == "Pad":
                pads = node.inputs[1]
                forms.add(node.attrs.get("mode", "constant"))
                forms.add(
                    "fixed" if pads in constants else "fed" if pads in each.graph.inputs else "computed"
                )
                forms.add("left off" if len(node.inputs) < 3 else "given" if node.inputs[2] else "unnamed")
    modes = {"constant", "reflect", "edge", "wrap"}
    assert forms == modes | {"fixed", "fed", "computed", "left off", "given", "unnamed"}


def test_slice_goes_backward_to_extreme_ends():
    ends = {
        end
        for each in sample(80, ops=["Slice"])
        for node in each.graph.nodes
        if len(node.inputs) == 5 and node.inputs[4]
        for end, step in zip(*(each.values[0][node.inputs[at]].data.tolist() for at in (2, 4)))
        if step < 0
    }
    assert ends >= {-(2**63), -(2**63) + 1, 2**63 - 1}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"ops": ["Convv"]}, "the nearest is 'Conv'"),
        ({"dtypes": ["flaot32"]}, "the nearest is 'float32'"),
        ({"ops": ["Sin"], "dtypes": ["int8"]}, "nothing to generate"),
        ({"ops": ["Gelu"], "opset": 13}, "nothing to generate"),
        ({"opset": 7}, "from 11"),
    ],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(UserError, match=words):
        fuzz.strategies.cases(**options)


@settings(SEEDED, max_examples=40)
@given(fuzz.strategies.cases(ops=["Add", "Mul", "Tanh", "Transpose"], dtypes=["float32"], opset=17))
def test_the_public_strategy_and_assertion(case):
    fuzz.assert_correct(case, "onnxruntime")


def test_the_public_assertion_shows_a_minimized_bug():
    @settings(SEEDED, max_examples=500)
    @given(fuzz.strategies.cases(ops=["Slice"], opset=17))
    def check(case):
        fuzz.assert_correct(case, "onnxruntime==1.20.1")

    with pytest.raises(AssertionError, match=r"(?s)Slice with .*--> y: .*import onnxruntime"):
        check()


def test_a_scale_is_for_the_whole_tensor_in_every_input_set_or_in_none():
    varying = [each for each in sample(600, ops=["DequantizeLinear"], opset=21) if len(each.values) > 1]
    assert len(varying) > 10
    for each in varying:
        for node in (node for node in each.graph.nodes if node.op == "DequantizeLinear"):
            assert len({scope[node.inputs[1]].size == 1 for scope in each.values}) == 1


def test_a_body_leaves_open_the_sizes_of_a_result_that_comes_from_an_if():
    cases = CaseGenerator(Options.checked(ops=["If", "Identity", "Concat"], max_nodes=8), 1)
    bodies = [body for index in range(150) for node in cases[index].graph.walk() for body in node.subgraphs]
    ifs = [(body, node) for body in bodies for node in body.nodes if node.op == "If"]
    sizes = [
        size for b, node in ifs for name in b.outputs.keys() & node.outputs for size in b.outputs[name].shape
    ]
    assert set(sizes) == {None}
