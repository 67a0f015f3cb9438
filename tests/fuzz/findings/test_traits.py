"""The triggers that a title names are those that a planted fault needs, and no others."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from findings import finding
from real_compilers import traced

from corpus.failure import Failure
from corpus.pattern import Condition
from fuzz.findings.severity import rate
from fuzz.findings.titles import title
from fuzz.findings.traits import busy_nodes, last_resort, traits
from fuzz.findings.traits.of_broadcasts import broadcasts
from fuzz.findings.trials import try_traits
from fuzz.graphs.converting import at_opset
from fuzz.graphs.cut import draft_of
from fuzz.grouping.patterns import pattern_of
from fuzz.judging.judge import Verdict
from fuzz.strategies.generator import CaseGenerator
from fuzz.strategies.options import Options
from oracles.evaluate import make_trace

WRONG = Failure("value", "run", "wrong")


class Faulty:
    """Stands for a judge whose compiler is wrong whenever `fails` says so."""

    backend, runs, brief_limit = SimpleNamespace(slow=False), 0, 1

    session, failure = SimpleNamespace(forks=False), WRONG

    def __init__(self, fails):
        self.fails = fails

    def configs_showing(self, failure):
        return None

    def __call__(self, trace, configs, limit):
        values = {name: value.data for name, value in trace.values[0].items()}
        fails = self.fails(SimpleNamespace(**values, graph=trace.graph, node=trace.graph.nodes[-1]))
        return Verdict("failed", self.failure) if fails else Verdict("passed")


def triggers_of(trace, fails):
    found = finding(failure=WRONG)
    assert Faulty(fails)(trace, None, None).status == "failed"
    try_traits(found, Faulty(fails), trace)
    return found.triggers, found.cause


def tried(body, fails, **feed):
    feed = {name: np.float32(values) for name, values in feed.items()}
    inputs = ", ".join(f"float{list(each.shape) or ''} {name}" for name, each in feed.items())
    return triggers_of(traced(f"({inputs}) => {body}", feed, opset=20), fails)


def node(text):
    return f"(float[] y) {{ y = {text} }}"


@pytest.mark.parametrize(
    ("body", "feed", "fails", "trigger", "cause"),
    [
        (
            node("Softmax(x)"),
            {"x": [[1, 2]]},
            lambda c: not c.node.attrs,
            "with the default axis",
            "default axis",
        ),
        (
            node("Max(x, z)"),
            {"x": [1, 2], "z": [3]},
            lambda c: c.z.size == 1,
            "with broadcasting",
            "broadcast",
        ),
        (
            node("LRN<size = 2>(x)"),
            {"x": np.arange(1, 5).reshape(1, 4, 1, 1)},
            lambda c: c.node.attrs["size"] % 2 == 0,
            "with an even size",
            "",
        ),
        (node("Abs(x)"), {"x": [0, -1, 2]}, lambda c: (c.x < 0).any(), "on negative values", ""),
        (node("Abs(x)"), {"x": [0, -1, 2]}, lambda c: (c.x == 0).any(), "on zeros", ""),
        (node("Abs(x)"), {"x": [1]}, lambda c: c.x.std() == 0, "on values that are all equal", ""),
        (
            node('Resize(x, "", s)'),
            {"x": [1, 2, 3], "s": [1.5]},
            lambda c: c.s[0] % 1,
            "with a fractional output size",
            "fractional size",
        ),
        (
            node("Clip(x, a, b)"),
            {"x": [1, 5], "a": 4, "b": 2},
            lambda c: c.a > c.b,
            "with min above max",
            "low max",
        ),
        (
            node("Clip(x, a)"),
            {"x": [1, 5], "a": 1},
            lambda c: (c.x == c.a).any(),
            "with input equal to min",
            "equal min",
        ),
        (
            "(float[] y) { m = ReduceMax(x) e = Exp(m) s = Sqrt(e) y = Div(s, x) }",
            {"x": [1, 2]},
            lambda c: c.node.inputs[0] == "s",
            "with the operands of Div swapped",
            "swapped Div",
        ),
        (
            "(float[] y) { a = Abs(x) e = Exp(a) s = Sqrt(e) y = Mul(s, z) }",
            {"x": [1, 2], "z": [[1, 2]]},
            lambda c: c.y.ndim > 1,
            "with an operand of Mul that raises the rank",
            "enlarging Mul",
        ),
        (
            "(float[] t, float[] y) { t = Sigmoid(x) y = Mul(x, t) }",
            {"x": [1, 2]},
            lambda c: "t" in c.graph.outputs,
            "with an intermediate that is also an output",
            "shared output",
        ),
        (
            "(float[] y) { t = Sigmoid(x) y = Mul(z, t) }",
            {"x": [1, 2], "z": [3, 4]},
            lambda c: "x" not in c.node.inputs,
            "with different inputs to Sigmoid and Mul",
            "different inputs",
        ),
        (
            "(float[] y) { e = Exp(x) s = ReduceSum(e) y = Div(z, s) }",
            {"x": [1, 2], "z": [3, 4]},
            lambda c: "e" not in c.node.inputs,
            "with an unrelated numerator",
            "different inputs",
        ),
        (
            '(float[] y) { a, "" = Dropout(x) y = Clip(a, "", z) }',
            {"x": [1, 2], "z": 3},
            lambda c: "" in c.graph.nodes[0].outputs,
            'with an output named "" and an input named ""',
            "reads an unnamed output",
        ),
        (
            node('Resize(x, "", s)'),
            {"x": [[[1, 2], [3, 4]]], "s": [1, 2, 1]},
            lambda c: c.s[1] != 1,
            "along the channel axis",
            "outer axes",
        ),
        (
            node('RNN<direction = "bidirectional", activations = ["Elu", "Softplus"]>(x, w, w)'),
            {"x": [[[1]]], "w": [[[2]], [[3]]]},
            lambda c: "Softplus" in c.node.attrs["activations"],
            "with Softplus among its activations",
            "Softplus",
        ),
        (
            node("DFT(x)"),
            {"x": [[[1], [2]], [[3], [4]]]},
            lambda c: len(c.node.inputs) == 1,
            "with the default axis",
            "no axis",
        ),
        (node("Relu(x)"), {"x": [1, 2]}, lambda c: c.x.ndim == 1, "on a 1-D tensor", "vector"),
        (
            node("BatchNormalization(x, s, b, m, v)"),
            {"x": [1, 2, 3], "s": [1], "b": [2], "m": [3], "v": [4]},
            lambda c: c.x.ndim == 1,
            "on a 1-D tensor",
            "vector",
        ),
        (
            node("MatMul(x, z)"),
            {"x": [1, 2], "z": [3, 4]},
            lambda c: 1 in (c.x.ndim, c.z.ndim),
            "on a 1-D tensor",
            "vector",
        ),
        (
            node("RNN(x, w, w2)"),
            {"x": [[[1]]], "w": [[[2]]], "w2": [[[3]]]},
            lambda c: "hidden_size" not in c.node.attrs,
            "with no hidden_size",
            "no hidden_size",
        ),
        (
            "(float[] y) <int64[1,1] i = {0}> { y = GatherElements(x, i) }",
            {"x": [[1, 2], [3, 4]]},
            lambda c: c.x.shape[1] > c.i.shape[1],
            "with indices that are smaller than the data",
            "partial indices",
        ),
        (
            """(float[] y) <int64 n = {1}, bool go = {1}> {
            y = Loop(n, go) <body = b(int64 i, bool c) => (bool d, float e) {
            d = Identity(c) e = Pow(x, i) }> }""",
            {"x": 2},
            lambda c: any("i" in each.inputs for each in c.node.attrs["body"].nodes),
            "with a body that reads the iteration number",
            "iteration number",
        ),
        (
            "(float[] y) { t = Exp(x) y = Softmax(t) }",
            {"x": [[1, 2]]},
            lambda c: not c.node.attrs,
            "with the default axis",
            "default axis",
        ),
        (node("Exp(x)"), {"x": [1, 50]}, lambda c: c.x.max() > 30, "on large values", "large values"),
    ],
)
def test_the_trait_that_a_fault_needs_is_found(body, feed, fails, trigger, cause):
    assert tried(body, fails, **feed) == ([trigger], cause)
    assert tried(body, lambda case: True, **feed) == ([], "")


@pytest.mark.parametrize(
    ("fails", "words"),
    [
        (lambda equation: " " in equation, "spaces"),
        (lambda equation: "->" not in equation, "an implicit output"),
        (lambda equation: equation != equation.lower(), "upper-case letters"),
        (lambda equation: "..." in equation, "an ellipsis"),
    ],
)
def test_the_part_of_an_equation_that_a_fault_needs_is_found(fails, words):
    feed = {"x": np.arange(24).reshape(2, 3, 4), "z": [1, 2]}
    found = tried(
        node('Einsum<equation = "...a, B">(x, z)'), lambda c: fails(c.node.attrs["equation"]), **feed
    )
    assert found == ([f"with {words}" + " in its equation" * (words == "spaces")], words)


def test_zeros_are_no_trigger_if_small_values_fail_too():
    assert tried(node("Abs(x)"), lambda c: c.x.min() < 0.15, x=[0, 2]) == ([], "")


def test_a_value_that_fails_by_chance_is_no_trigger():
    assert tried(node("Abs(x)"), lambda c: c.x.tolist() == [-1, 2], x=[-1, 2]) == ([], "")
    assert tried(node("Clip(x, a)"), lambda c: c.a != 0, x=[1, 5], a=1) == ([], "")


def test_an_extreme_value_has_no_further_trait():
    assert tried(node("Abs(x)"), lambda c: c.x.max() > 1e30, x=[2e30, 2e30]) == ([], "")


def test_no_trait_raises_on_any_case():
    cases, cures = CaseGenerator(Options.checked(max_nodes=2), 1), 0
    for trace in (cases[index] for index in range(150)):
        for trait in (each for group in (*traits(trace), last_resort(trace)) for each in group):
            cures += any(draft.traced() for draft in trait.cures)
    assert cures > 50


def phrases(trace):
    return [each.phrase for group in traits(trace) for each in group]


def test_a_scalar_that_equals_a_threshold_has_its_trait():
    text = "(float x) => (float y) <float low = {1}> { y = Clip(x, low) }"
    assert "with input equal to min" in phrases(traced(text, {"x": np.array(1, np.float32)}))


@pytest.mark.parametrize(
    ("fails", "severity"),
    [(lambda c: np.abs(c.x).max() < 0.04, "medium"), (lambda c: (c.x < 0).any(), "high")],
)
def test_a_trait_lowers_the_severity_only_if_it_is_rare(fails, severity):
    x = np.float32([-0.01, 0.02])
    found = finding("(float[2] x) => (float[] y) { y = Abs(x) }", [{"x": x}], actual=x)
    try_traits(found, Faulty(fails), make_trace(found.case.graph, found.case.inputs))
    rate(found)
    assert found.triggers and found.severity == severity


def test_an_unsigned_threshold_of_zero_has_its_trait():
    text = "(uint8[2] x) => (uint8[] y) <uint8 low = {0}> { y = Clip(x, low) }"
    assert "with input equal to min" in phrases(traced(text, {"x": np.uint8([0, 1])}))


@pytest.mark.parametrize("body", ["y = Mul(x, z)", "t = Abs(z) u = Mul(x, z) y = Add(t, u)"])
def test_an_operand_whose_size_differs_between_the_input_sets_is_expanded_in_each(body):
    feeds = [{"x": np.ones((n, 1), "f"), "z": np.ones((2, 1, 2), "f")} for n in (2, 3)]
    trace = traced(f"(float[n,1] x, float[2,1,2] z) => (float[] y) {{ {body} }}", *feeds)
    (at,) = (each for each in busy_nodes(trace) if each.node.op == "Mul")
    cures = [cure.traced() for trait in broadcasts(at) for cure in trait.cures]
    assert [each["x"].shape for each in cures[-2].values] == [(2, 2, 2), (2, 3, 2)]


def test_another_opset_keeps_an_input_without_a_name():
    trace = traced('(float[2,2] x) => (float[] y) { y = Trilu(x, "") }', {"x": np.ones((2, 2), np.float32)})
    assert at_opset(draft_of(trace), 14).graph.nodes[0].inputs == ("x", "")


@pytest.mark.parametrize("sign", [{"notes": {"memory": ""}}, {"failure": Failure("crash", "run", "died")}])
def test_a_memory_fault_that_other_names_cure_has_no_trait(monkeypatch, sign):
    found = replace(finding(failure=WRONG), **sign)
    monkeypatch.setattr(Faulty, "failure", found.failure)
    trace = traced("(float[2] x) => (float[] y) { y = Softmax(x) }", {"x": np.float32([1, 2])})
    try_traits(found, Faulty(lambda c: not c.node.attrs and "x" in c.node.inputs), trace)
    assert found.triggers == []
    try_traits(found, Faulty(lambda c: not c.node.attrs), trace)
    assert found.triggers == ["with the default axis"]


@pytest.mark.parametrize(("fires", "triggers"), [(True, ["with an exponent other than 2"]), (False, [])])
def test_a_cure_counts_only_if_the_pass_at_fault_still_fires(monkeypatch, fires, triggers):
    monkeypatch.setattr("fuzz.findings.trials.passes_on", lambda *arguments: {"Fuse": fires})
    body = "(float[2] x) => (float[] y) <float n = {3}> { p = Pow(x, n) a = Abs(p) e = Exp(a) y = Sqrt(e) }"
    found = replace(finding(failure=WRONG), blame="Fuse")
    try_traits(found, Faulty(lambda c: c.p[1] == 8), traced(body, {"x": np.float32([1, 2])}))
    assert found.triggers == triggers


@pytest.mark.parametrize(
    ("exponent", "slope", "trigger"),
    [(3, 0.8, "with 0.8 in place of 0.7978846"), (4, 0.7978846, "with an exponent other than 3")],
)
def test_a_fusion_that_is_too_lenient_is_named_by_the_number_that_differs(exponent, slope, trigger):
    def is_fused_wrongly(case):
        return case.p[1] != 8 or case.slope != np.float32(0.7978846)

    body = f"""(float[] y) <float n = {{{exponent}}}, float slope = {{{slope}}}, float near_one = {{1.01}}>
        {{ p = Pow(x, n) m = Mul(p, slope) t = Tanh(m) y = Add(t, near_one) }}"""
    assert tried(body, is_fused_wrongly, x=[0.5, 2])[0] == [trigger]


def test_a_result_of_the_wrong_type_is_a_cause_if_only_a_cast_cures_it():
    trace = traced("(double[2] x) => (double[] y) { t = Exp(x) y = Add(t, x) }", {"x": np.float64([1, 2])})
    for cures, cause in ({"Cast"}, "type of Exp"), ({"Cast", "Identity"}, ""):
        found = finding(failure=WRONG)
        try_traits(found, Faulty(lambda c, cures=cures: cures.isdisjoint(c.graph.operators())), trace)
        assert (found.triggers, found.cause) == ([], cause)


def test_a_cast_that_saturates_has_the_cause_that_very_large_values_have():
    trace = traced("(int32[2] x) => (uint8[] y) { y = Cast<to = 2>(x) }", {"x": np.int32([-1, 2])})
    try_traits(found := finding(failure=WRONG), Faulty(lambda c: (c.x != c.y).any()), trace)
    assert (found.triggers, found.cause) == (["on out-of-range values"], "large values")


@pytest.mark.parametrize("step", [-1, 1])
def test_different_inputs_are_a_trigger_even_if_they_differ_by_one(step):
    def fuses_wrongly(c):
        operand, factor = (getattr(c, each.inputs[0]) for each in c.graph.nodes)
        return (operand != factor).any()

    body = "(float[] y) { t = Sigmoid(x) y = Mul(z, t) }"
    triggers, _ = tried(body, fuses_wrongly, x=[2, 3], z=[2 + step, 3 + step])
    assert triggers == ["with different inputs to Sigmoid and Mul"]


def test_one_tensor_in_two_places_is_a_trigger_only_if_a_copy_passes():
    phrase = "with one tensor as both A and B"
    assert tried(node("Sub(x, x)"), lambda c: len({*c.node.inputs}) == 1, x=[1, 2]) == (
        [phrase],
        "overwritten operand",
    )
    assert tried(node("Sub(x, x)"), lambda c: True, x=[1, 2]) == ([], "")


@pytest.mark.parametrize("is_fraction_needed", [False, True])
def test_the_type_of_a_count_is_no_trigger_if_only_its_fraction_matters(is_fraction_needed):
    def fails(c):
        return c.d % 1 if is_fraction_needed else c.graph.inputs["d"].dtype == np.float32

    triggers, _ = tried(node("OneHot(x, d, v)"), fails, x=[1], d=3.5, v=[0, 1])
    assert ("with float32 depth" in triggers) != is_fraction_needed


def test_a_constant_that_is_only_passed_on_has_no_cause():
    for op, cause in ("Identity", ""), ("Abs", "constant inputs"):
        body = f"(float[] y) <float[2] c = {{1, 2}}> {{ y = {op}(c) }}"
        assert tried(body, lambda c: not c.graph.inputs) == (["with only constant inputs"], cause)


@pytest.mark.parametrize(("operand", "cause"), [("z", "reads an unnamed output"), ("a", "")])
def test_an_unnamed_output_is_a_shared_cause_only_if_it_reaches_a_node_in_no_other_way(operand, cause):
    body = f'(float[] a, float[] y) {{ a, "" = Dropout(x) y = Abs({operand}) }}'
    found = tried(body, lambda c: "" in c.graph.nodes[0].outputs, x=[1, 2], z=[3])
    assert found[1] == cause


def test_different_inputs_are_no_trigger_if_only_the_values_of_one_matter():
    def fails(c):
        return any(name in c.graph.inputs and getattr(c, name).min() < 0 for name in ("x", "z"))

    body = "(float[] y) { t = Sigmoid(x) y = Mul(z, t) }"
    for x, z in ([2, 3], [-8, 3]), ([-8, 3], [2, 3]):
        assert tried(body, fails, x=x, z=z)[1] == ""


def test_the_values_that_the_second_of_two_nodes_reads_may_be_a_trigger():
    body = "(float[] y) { t = Sigmoid(x) y = Pow(t, z) }"
    assert tried(body, lambda c: getattr(c, "z", c.x).min() < 0, x=[2, 3], z=[-8, 3])[0] == [
        "with negative values in Y"
    ]


QUANTIZED = "(float[] y) <uint8[2] q = {1, 9}, uint8 p = {5}>"


@pytest.mark.parametrize(
    ("body", "feed", "fails", "trigger"),
    [
        (
            f"{QUANTIZED} {{ y = DequantizeLinear(q, x, p) }}",
            {"x": 2},
            lambda c: (c.q < getattr(c, "p", 0)).any(),
            "with x below its zero point",
        ),
        (
            """(uint8[] y) <uint8[1,2] q = {1, 9}, uint8[2,1] r = {2, 9}, uint8 p = {5}>
            { y = QLinearMatMul(q, x, p, r, x, p, x, p) }""",
            {"x": 2},
            lambda c: min(c.q.min(), c.r.min()) < 5,
            "with operands below their zero points",
        ),
        (
            f"{QUANTIZED} {{ t = DequantizeLinear(q, x) y = Transpose(t) }}",
            {"x": 2},
            lambda c: len(c.graph.nodes[0].inputs) == 2,
            "with no x_zero_point",
        ),
        (
            "(float[] y) { t = Transpose(x) y = MatMul(t, z) }",
            {"x": [[1, 2], [3, 4]], "z": [1, 2]},
            lambda c: c.z.ndim == 1,
            "on a 1-D tensor",
        ),
        (
            "(float[] y) { t = Tanh(x) y = Transpose(t) }",
            {"x": [-1, 2]},
            lambda c: c.x.min() < 0,
            "on negative values",
        ),
        (
            "(float[] y) { t = LayerNormalization(x, z) y = Add(t, z) }",
            {"x": [[1, 2]], "z": [3, 4]},
            lambda c: c.graph.nodes[0].inputs[1] in c.node.inputs,
            "with a second reader of Scale",
        ),
        (
            """(float[] y) <int64 n = {2}> {
            y = Loop(n, "") <body = b(int64 i, bool c) => (bool d, float[2] e) {
            d = Not(c) e = Abs(x) }> }""",
            {"x": [1, 2]},
            lambda c: not c.node.inputs[1],
            "with no cond",
        ),
        (node("OneHot(x, d, v)"), {"x": [1], "d": [3], "v": [0, 1]}, lambda c: c.d.ndim, "with a 1-D depth"),
        (
            "(float[] y) { s = Shape(x) y = Pow(z, s) }",
            {"x": [1, 2], "z": [3]},
            lambda c: "z" in c.graph.inputs,
            "with a non-constant operand",
        ),
        (
            "(float[] y) <float[2] b = {1, 2}> { y = LayerNormalization(x, s, b) }",
            {"x": [1, 2], "s": [3, 4]},
            lambda c: "s" in c.graph.inputs,
            "with non-constant Scale",
        ),
    ],
)
def test_a_trait_is_named_only_for_the_fault_that_needs_it(body, feed, fails, trigger):
    assert tried(body, fails, **feed)[0] == [trigger]
    assert tried(body, lambda c: True, **feed)[0] == []


def test_a_letter_that_one_operand_sums_over_alone_is_a_cause():
    body, feed = node('Einsum<equation = "ij,i->i">(x, z)'), {"x": [[1, 2], [3, 4]], "z": [5, 6]}
    assert tried(body, lambda c: c.y.ndim == 1, **feed) == ([], "lone sum")
    assert tried(body, lambda c: True, **feed) == ([], "")


def test_the_spelling_of_an_equation_is_tried_beside_other_nodes():
    body = '(float[] y) { t = Exp(x) y = Einsum<equation = "I->I">(t) }'
    assert tried(body, lambda c: "I" in c.node.attrs["equation"], x=[1, 2])[1] == "upper-case letters"


def test_a_threshold_is_moved_past_every_value_that_it_could_equal():
    triggers, _ = tried(node("Clip(x, m)"), lambda c: (c.x == getattr(c, "m", 9)).any(), x=[-1, -2, 0], m=-1)
    assert triggers == ["with input equal to min"]


def test_a_cure_that_makes_all_results_the_same_proves_nothing():
    assert tried(node("Sign(x)"), lambda c: c.y.min() < c.y.max(), x=[-1, 2])[0] == []


LOOP = """(float[] v, float[] y) <int64 n = {2}, bool go = {1}> {
    v, y = Loop(n, go, x) <body = b(int64 i, bool c, float[2] s) => (bool c, float[2] s, float[1] k) {
    k = Constant<value = float[1] {3}>() }> }"""


@pytest.mark.parametrize(
    ("result", "what"), [("c", "its condition as it is"), ("s", "its own input"), ("k", "a constant")]
)
def test_of_the_results_that_a_body_does_not_compute_only_the_one_at_fault_is_named(result, what):
    triggers, _ = tried(LOOP, lambda c: result in c.node.attrs["body"].outputs, x=[1, 2])
    assert triggers == [f"with a body that returns {what}"]


def test_a_depth_of_one_element_is_named_although_float_indices_fail_too():
    def fails(c):
        return c.d.ndim or c.graph.inputs["x"].dtype != np.int64

    assert tried(node("OneHot(x, d, v)"), fails, x=[1], d=[3], v=[0, 1])[0] == ["with a 1-D depth"]


def test_an_even_size_is_named_although_the_next_even_one_covers_the_whole_tensor():
    def fails(c):
        return c.node.attrs["size"] % 2 == 0 and c.node.attrs["size"] <= c.x.shape[1]

    assert tried(node("LRN<size = 2>(x)"), fails, x=[[[1], [2]]])[0] == ["with an even size"]


def test_an_odd_zero_point_is_named_only_if_an_even_one_passes():
    body = "(uint8[] y) <uint8 p = {1}> { y = QuantizeLinear(x, s, p) }"
    assert tried(body, lambda c: c.p % 2, x=[1, 3], s=2)[0] == ["with an odd y_zero_point"]
    assert tried(body, lambda c: True, x=[1, 3], s=2)[0] == []


def test_a_scan_that_reads_none_of_its_scanned_inputs_is_named_so():
    body = """(float[] y) { y = Scan(x, z) <num_scan_inputs = 1,
        body = b(float s, float row) => (float t) { t = Exp(s) }> }"""
    found = tried(body, lambda c: len(c.node.outputs) == 1, x=1, z=[1, 2])
    assert found == (["with a body that reads no scanned input"], "unread scan input")


def test_a_sign_is_no_trigger_of_an_error_that_depends_only_on_the_size_of_the_result():
    assert tried(node("Add(x, z)"), lambda c: (abs(c.y) > 30).any(), x=[-16], z=[-17])[0] == []


class Decided(Faulty):
    def __call__(self, trace, configs, limit):
        return super().__call__(trace, configs, limit).on(trace.case)


def test_data_without_a_variance_is_named_although_only_zeros_are_decided():
    body, zeros = node("MeanVarianceNormalization<axes = [0]>(x)"), [[0, 0], [0, 0]]
    # Other constant data is undecided, so it neither fails nor passes.
    trace, found = traced(f"(float[2,2] x) => {body}", {"x": np.float32(zeros)}), finding(failure=WRONG)
    try_traits(found, Decided(lambda c: not c.x.any()), trace)
    assert found.triggers == ["on values that are all equal"]
    assert tried(body, lambda c: True, x=zeros)[0] == []


def test_the_shapes_that_an_ignored_setting_leads_to_are_no_trigger(monkeypatch):
    body = "(float[] y) { a = Abs(x) b = Exp(a) c = Sqrt(b) y = Sub(c, z) }"
    feed = {"x": [1, 2], "z": [[3, 4], [5, 6]]}
    assert tried(body, lambda c: c.y.ndim > c.c.ndim, **feed)[0] == [
        "with an operand of Sub that raises the rank"
    ]
    monkeypatch.setattr("fuzz.findings.trials.ignored_setting", lambda *arguments: "keepdims")
    assert tried(body, lambda c: c.y.ndim > c.c.ndim, **feed) == ([], "ignored keepdims")


def test_how_the_nodes_of_a_chain_are_written_is_not_tried_if_a_pass_is_to_blame(monkeypatch):
    monkeypatch.setattr("fuzz.findings.trials.passes_on", lambda *arguments: {})
    trace = traced("(float[1,2] x) => (float[] y) { t = Exp(x) y = Softmax(t) }", {"x": np.float32([[1, 2]])})
    try_traits(
        found := replace(finding(failure=WRONG), blame="Fuse"), Faulty(lambda c: not c.node.attrs), trace
    )
    assert found.triggers == []


def test_a_lone_node_with_the_wrong_type_has_the_cause_that_its_readers_have():
    found = finding(actual=np.float64([-3, 0.6, 4]))
    trace = traced("(float[3] x) => (float[] y) { y = Exp(x) }", {"x": np.float32([1, 2, 3])})
    try_traits(found, Faulty(lambda c: True), trace)
    assert (found.failure.kind, found.cause) == ("dtype", "type of Exp")


def test_an_einsum_that_needs_two_spellings_has_both_in_its_title():
    def fails(case):
        return "->" not in case.node.attrs["equation"] and case.node.attrs["equation"].isupper()

    triggers, _ = tried(node('Einsum<equation = "I">(x)'), fails, x=[1, 2])
    assert triggers == ["with an implicit output", "with upper-case letters"]


def test_the_iteration_number_is_not_blamed_where_a_constant_would_change_what_the_body_does():
    body = """(float[] y) <int64 n = {3}, int64 one = {1}> {
        y = Loop(n, "", x) <body = b(int64 i, bool c, float v) => (bool d, float w) {
        d = Less(i, one) w = Neg(v) }> }"""
    assert tried(body, lambda c: any("i" in each.inputs for each in c.node.attrs["body"].nodes), x=2)[0] == []


def test_a_large_integer_is_named_although_the_next_smaller_one_passes():
    feed = {"x": np.uint32([5, 6]), "n": np.uint32([1, 30])}
    text = '(uint32[2] x, uint32[2] n) => (uint32[] y) { y = BitShift<direction = "RIGHT">(x, n) }'
    try_traits(found := finding(failure=WRONG), Faulty(lambda c: c.n.max() >= 30), traced(text, feed))
    assert found.triggers == ["with large values in Y"]


def test_a_spelling_is_named_if_another_bug_lies_behind_its_error():
    class Stacked(Faulty):
        def __call__(self, trace, configs, limit):
            return Verdict("failed", WRONG if trace.graph.nodes[0].attrs else found.failure)

    found, trace = (
        finding(),
        traced("(float[2] x) => (float[] y) { y = Softmax(x) }", {"x": np.float32([1, 2])}),
    )
    try_traits(found, Stacked(None), trace)
    assert (found.triggers, found.cause) == (["with the default axis"], "")
    assert found.notes["traits"].endswith("this error goes away, but the case fails in another way.")


IMAGE = {"x": np.arange(1, 5, dtype=np.float32).reshape(1, 1, 4)}
NORMALIZED = "y = LayerNormalization(x, s)"


@pytest.mark.parametrize(
    ("constants", "call", "fails", "trigger"),
    [
        (
            "double[1] s = {2}",
            "y = Pow(x, s)",
            lambda c: c.graph.constants["s"].dtype != c.graph.inputs["x"].dtype,
            "with float32 X and float64 Y",
        ),
        ("float[1] s = {2}", NORMALIZED, lambda c: c.s.size == 1, "with a broadcast Scale"),
        (
            "float[1,4] s = {1, 2, 3, 4}",
            NORMALIZED,
            lambda c: c.s.ndim > 1,
            "with a Scale that has further axes",
        ),
        (
            "float[1,1,2] w = {1, 2}",
            'y = Conv<auto_pad = "SAME_LOWER">(x, w)',
            lambda c: c.node.attrs["auto_pad"] == "SAME_LOWER",
            "with auto_pad=SAME_LOWER",
        ),
        (
            "float[1,1,2] w = {1, 2}",
            "y = Conv<pads = [1, 2]>(x, w)",
            lambda c: max(c.node.attrs["pads"]) > 1,
            "with pads as wide as the kernel",
        ),
        ("", "y = Elu<alpha = -0.5>(x)", lambda c: c.node.attrs["alpha"] < 0, "with a negative alpha"),
        (
            "float[1,1,1,2] grid = {0.25, 0.5}",
            "y = GridSample(x, grid)",
            lambda c: c.x.shape[2] == 1,
            "with a spatial axis of size 1",
        ),
        ("", "y = Max(x)", lambda c: len(c.node.inputs) == 1, "with only one operand"),
    ],
)
def test_a_layer_that_no_exporter_writes_is_rare_only_if_the_fault_needs_that(
    constants, call, fails, trigger
):
    x = IMAGE["x"][None] if "grid" in call else IMAGE["x"]
    trace = traced(f"(float{list(x.shape)} x) => (float[] y) <{constants}> {{ {call} }}", {"x": x})
    for fault, expected in (fails, [trigger]), (lambda c: True, []):
        try_traits(found := finding(failure=WRONG), Faulty(fault), trace)
        assert found.triggers == found.rare_triggers == expected


@pytest.mark.parametrize(
    ("call", "other", "expected"),
    [("Conv(x, w)", (1, 1, 2), ["with non-constant W"]), ("MatMul(x, w)", (4, 2), [])],
)
def test_weights_that_are_inputs_are_rare_but_a_second_activation_is_not(call, other, expected):
    feed = {**IMAGE, "w": np.ones(other, np.float32)}
    trace = traced(f"(float[1,1,4] x, float{list(other)} w) => {node(call)}", feed)
    try_traits(found := finding(failure=WRONG), Faulty(lambda c: "w" in c.graph.inputs), trace)
    assert found.rare_triggers == expected


@pytest.mark.parametrize(("op", "is_rare"), [("Squeeze", False), ("GlobalMaxPool", True)])
def test_constant_inputs_are_rare_unless_real_models_fold_the_operator(op, is_rare):
    trace = traced(f"() => (float[] y) <float[1,1,2] c = {{1, 2}}> {{ y = {op}(c) }}", {})
    try_traits(found := finding(failure=WRONG), Faulty(lambda c: not c.graph.inputs), trace)
    assert (found.triggers, bool(found.rare_triggers)) == (["with only constant inputs"], is_rare)


@pytest.mark.parametrize(("stage", "triggers"), [("run", ["with a broadcast Scale"]), ("import", [])])
def test_another_error_names_the_trait_only_if_it_comes_at_a_later_stage(stage, triggers):
    class Stacked(Faulty):
        def __call__(self, trace, configs, limit):
            is_cured = trace.graph.constants["s"].size > 1
            return Verdict("failed", Failure("error", stage, "other words") if is_cured else found.failure)

    trace = traced(f"(float[1,1,4] x) => (float[] y) <float[1] s = {{2}}> {{ {NORMALIZED} }}", IMAGE)
    try_traits(found := finding(), Stacked(None), trace)
    assert found.triggers == triggers


def test_a_bias_that_is_left_out_is_given_in_the_shape_of_the_scale():
    text = """(float[1,2] x) => (float[] y) <float[2] g = {1, 2}>
        { y = com.microsoft.SkipLayerNormalization(x, x, g, "", g) }"""
    trace = traced(text, {"x": np.float32([[1, 2]])})
    try_traits(found := finding(failure=WRONG), Faulty(lambda c: not c.node.inputs[3]), trace)
    assert found.triggers == ["with no beta"]


def test_values_near_zero_are_the_trigger_although_small_ordinary_ones_fail_too():
    assert tried(node("Abs(x)"), lambda c: abs(c.x).max() < 0.19, x=[0.001])[0] == ["on values near zero"]


def test_weights_of_which_some_are_constants_are_not_called_non_constant():
    inputs = ", ".join(f"float[1] {name}" for name in "bmv")
    text = f"""(float[1,1,4] x, {inputs}) => (float[] y) <float[1] s = {{2}}>
        {{ y = BatchNormalization(x, s, b, m, v) }}"""
    assert "with only some weights constant" in phrases(
        traced(text, IMAGE | dict.fromkeys("bmv", np.float32([1])))
    )


def test_a_bias_with_another_scale_than_the_product_of_the_others_is_rare():
    text = """(int8[1,1] x) => (float[] y)
        <float s = {0.5}, int8[1,2] w = {1, 2}, float[2] ws = {2, 3}, int32[2] b = {4, 5}, float bs = {7}> {
        p = DequantizeLinear(x, s) q = DequantizeLinear(w, ws)
        r = DequantizeLinear(b, bs) y = Gemm(p, q, r) }"""
    fault = Faulty(lambda c: c.r.tolist() != [4, 7.5])
    try_traits(found := finding(failure=WRONG), fault, traced(text, {"x": np.int8([[1]])}))
    assert found.rare_triggers == ["with a bias scale of its own"]


def test_values_near_zero_are_the_trigger_even_beside_ordinary_ones():
    found = tried(node("Abs(x)"), lambda c: abs(c.x[0]).max() < 1e-5, x=[[1e-7, 3e-7], [1, 2]])
    assert found[0] == ["on values near zero"]


def test_an_operator_without_an_axis_may_forget_to_flatten():
    text = "(int64[] y) { t, u, y = Unique(x) }"
    assert tried(text, lambda c: c.x.ndim > 1, x=[[1, 2], [3, 4]])[0] == ["on a 2-D tensor without axis"]


def test_the_one_number_that_fails_is_named():
    text = '(uint32[2] x, uint32 n) => (uint32[] y) { y = BitShift<direction = "RIGHT">(x, n) }'
    trace, found = (
        traced(text, {"x": np.uint32([1, 2]), "n": np.array(31, np.uint32)}),
        finding(failure=WRONG),
    )
    try_traits(found, Faulty(lambda c: 31 in c.n), trace)
    assert found.triggers == ["with Y=31"]


@pytest.mark.parametrize(
    ("without_it", "words"),
    [(Verdict("failed", Failure("error", "import", "no")), "on"), (Verdict("passed"), "with max")],
)
def test_an_operand_that_only_gets_the_case_past_another_error_is_not_in_the_title(without_it, words):
    class Blocked(Faulty):
        def __call__(self, trace, configs, limit):
            return Verdict("failed", WRONG) if any(trace.graph.nodes[0].inputs[2:]) else without_it

    text, feed = '(float[2] x, float top) => (float[] y) { y = Clip(x, "", top) }', {"x": np.float32([1, 5])}
    feed["top"] = np.array(3, np.float32)
    found, trace = finding(text, [feed], WRONG), traced(text, feed)
    found.pattern = pattern_of("any", trace, [Condition("max", "set", "Clip")])
    try_traits(found, Blocked(None), trace)
    assert title(found).startswith(f"Clip {words}")


@pytest.mark.parametrize(
    ("fails", "triggers"),
    [(lambda c: np.float32(0.77) in c.x, ["on values such as 0.77"]), (lambda c: True, [])],
)
def test_a_value_that_no_trait_describes_is_named_if_ordinary_ones_pass(fails, triggers):
    text, feed = "(float[2] x) => (float[] y) { y = Abs(x) }", {"x": np.float32([3, 0.77])}
    found = finding(text, [feed], actual=np.float32([3, 5]))
    try_traits(found, Faulty(fails), traced(text, feed))
    assert found.triggers == triggers


def test_a_factor_is_not_called_large_because_the_case_passes_with_one():
    text, feed = "(int64[2] x, int64[1] n) => (int64[] y) { y = Mul(x, n) }", {"x": np.int64([1, 2])}
    found = finding(failure=WRONG)
    try_traits(found, Faulty(lambda c: 1 not in c.n), traced(text, {**feed, "n": np.int64([42])}))
    assert not found.triggers


@pytest.mark.parametrize("sizes", [(1,), (1, 2)])
@pytest.mark.parametrize("needs_broadcast", [True, False])
def test_a_broadcast_of_a_dynamic_axis_is_named_only_if_the_axis_alone_passes(sizes, needs_broadcast):
    def fails(case):
        is_dynamic = isinstance(case.graph.inputs["z"].shape[0], str)
        return is_dynamic and (len(case.z) == 1 or not needs_broadcast)

    feeds = [{"x": np.float32([[1], [2]]), "z": np.full((size, 1), 3, np.float32)} for size in sizes]
    trace = traced(f"(float[2,1] x, float[n,1] z) => {node('Max(x, z)')}", *feeds)
    assert triggers_of(trace, fails) == (["with broadcasting"] * needs_broadcast, "")


def test_a_tie_is_not_blamed_on_a_negative_value_whose_size_would_break_it():
    def is_tied(case):
        return (case.x == case.x.max()).sum() > 1

    assert tried(node("ReduceMax(x)"), is_tied, x=[-4, 1, 1])[0] == ["on equal values"]


def test_a_split_of_one_element_is_told_from_a_longer_one():
    text = """(float[2] x) => (int64 y) <int64[1] split = {2}>
        { t = SplitToSequence(x, split) y = SequenceLength(t) }"""
    trace = traced(text, {"x": np.float32([1, 2])})
    assert triggers_of(trace, lambda c: c.split.size == 1)[0] == ["with a 1-D split of one element"]


def test_a_result_that_its_body_reads_is_named_before_a_constant_result():
    def is_shared(case):
        body = case.node.attrs["body"]
        return any(name in body.outputs for each in body.nodes for name in each.inputs)

    text = """(float x) => (float[] y, float[] z) <int64 n = {2}> {
        y, z = Loop(n, "", x) <body = b(int64 i, bool c, float v) => (bool d, float w, float u) {
            d = Identity(c) w = Constant<value = float {2}>() u = Neg(w)
        }>
    }"""
    trace = traced(text, {"x": np.array(3, np.float32)})
    assert triggers_of(trace, is_shared)[0] == ["with a body that reads one of its own results"]


@pytest.mark.parametrize("needs_overflow", [True, False])
def test_an_overflow_is_named_only_if_a_result_that_fits_is_right(needs_overflow):
    trace = traced(f"(int8[1] x, int8[1] z) => {node('Mul(x, z)')}", {"x": np.int8([13]), "z": np.int8([11])})
    found, _ = triggers_of(trace, lambda c: not needs_overflow or (c.x * c.z.astype(int) > 127).any())
    assert found == ["with a result that overflows int8"] * needs_overflow


def test_a_column_without_variance_is_named_although_the_other_columns_vary():
    body = node("MeanVarianceNormalization<axes = [0]>(x)")
    assert "on values without variance" in phrases(
        traced(f"(float[2,2] x) => {body}", {"x": np.float32([[1, 0], [3, 0]])})
    )


def test_a_node_of_a_branch_that_changes_nothing_is_named():
    text = """(float[2] x, bool c) => (float[] y) {
        y = If(c) <then_branch = a() => (float[2] t) { t = Cast<to = 1>(x) },
                   else_branch = b() => (float[2] e) { e = Neg(x) }>
    }"""
    trace = traced(text, {"x": np.float32([1, 2]), "c": np.array(False)})
    found, _ = triggers_of(trace, lambda c: "Cast" in c.graph.operators())
    assert found == ["with a body whose Cast changes nothing"]


def test_a_squeeze_is_tried_with_the_axes_that_it_would_find():
    found = tried(node("Squeeze(x)"), lambda c: len(c.node.inputs) == 1, x=[[1, 2]])
    assert found == (["with no axes"], "no axes")


def test_weights_whose_error_hides_a_wrong_result_are_named_beside_a_blamed_pass():
    error = Failure("error", "compile", "no values")

    def judge(self, trace, configs, limit):
        return Verdict("failed", error if "w" in trace.graph.inputs else WRONG)

    feed = {"x": np.ones((1, 1, 2), np.float32), "w": np.ones((1, 1, 1), np.float32)}
    trace = traced("(float[1,1,2] x, float[1,1,1] w) => (float[] y) { t = Conv(x, w) y = Exp(t) }", feed)
    found = replace(finding(failure=error), blame="Fusion")
    try_traits(found, type("Hiding", (Faulty,), {"__call__": judge})(None), trace)
    assert found.triggers == ["with non-constant W"]


def test_a_broadcast_under_an_ellipsis_is_named_whatever_follows_the_ellipsis():
    body = node('Einsum<equation = "...,...i->...i">(x, z)')
    found, _ = tried(body, lambda c: len(c.x) < len(c.z), x=[7], z=[[1, 2, 3], [4, 5, 6]])
    assert found == ["with broadcasting"]


def test_an_exponent_of_another_type_is_named():
    trace = traced("(float[2] x) => (float[] y) <int64 e = {2}> { y = Pow(x, e) }", {"x": np.float32([1, 3])})
    found, _ = triggers_of(trace, lambda c: c.graph.constants["e"].dtype == np.int64)
    assert found == ["with an exponent of type int64"]
