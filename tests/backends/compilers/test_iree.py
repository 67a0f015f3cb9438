import numpy as np
import pytest
from real_compilers import AWKWARD, AWKWARD_FEEDS, program, session_of, traced, verdict

from corpus.failure import Failure
from fuzz.campaign.hunter import Hunter
from fuzz.findings.confirming import choose_repro
from fuzz.findings.investigation import finding_for, pattern_for
from fuzz.graphs.queries import suspects
from fuzz.judging.judge import Judge

X = {"x": np.array([1, 2], np.float32)}
NEG = "(float[2] x) => (float[2] y) { y = Neg(x) }"


@pytest.fixture(scope="module")
def iree():
    with session_of("iree") as session:
        yield session


def test_types_and_ranks_survive(iree):
    assert verdict(iree, AWKWARD, *AWKWARD_FEEDS).configs == dict.fromkeys(
        ("O0", "O3", "data-tiling"), "passed"
    )


def test_a_refusal_is_one_line_that_names_the_operator_and_its_result(iree):
    result = verdict(iree, "(float[2] x) => (float[2] y) { a = Neg(x) b = Swish(a) y = Abs(b) }", X, opset=24)
    assert result.status == "unsupported"
    assert result.failure.message.endswith("onnx.Swish (at 'b')")
    assert "\n" not in result.failure.message
    assert "torch.vtensor" in result.failure.log


@pytest.mark.parametrize(
    ("op", "opset", "lacking"), [("Swish", 24, True), ("Softmax", 11, True), ("Softmax", 13, False)]
)
def test_a_missing_lowering_is_known_without_a_compile(iree, op, opset, lacking):
    assert bool(iree.lacks(program(NEG.replace("Neg", op), opset), [{}])) is lacking


def test_a_foreseen_refusal_is_confirmed_once_and_then_spoils_no_pack(iree):
    def case(kind):
        text = f"({kind}[2] x) => ({kind}[2] y) {{ a = Swish(x) b = Neg(x) y = Add(a, b) }}"
        return traced(text, {"x": np.ones(2, {"float": np.float32, "float16": np.float16}[kind])}, opset=24)

    judge = Judge(iree)
    events = []
    hunter = Hunter(judge, (), None, lambda: False, True, events.append)
    hunter.hunt([case("float")])
    (found,) = events
    assert found.finding.gap and found.finding.pattern.graph == "Swish"
    before = judge.runs
    hunter.hunt([case("float16"), case("float")])
    assert events == [found]
    assert (judge.runs - before, hunter.done.tallies["iree"].passed) == (1, 3)


def test_a_failure_after_an_unknown_rank_is_a_gap_at_that_tensor(iree):
    text = """(float[2] x, int64[n] shape, float[2,2] w) => (float[1,2] y)
        { t = Reshape(x, shape) y = MatMul(t, w) }"""
    feed = {**X, "shape": np.array([1, 2]), "w": np.eye(2, dtype=np.float32)}
    case = traced(text, feed)
    assert iree.tool("lacks", case.case.model.SerializeToString(), [{}], {})
    excuse = Judge(iree).excuse(case, None)
    assert (excuse.status, excuse.failure.stage) == ("unsupported", "limit")
    assert suspects(case.graph, excuse.failure) == [case.graph.nodes[0]]
    assert Judge(iree).excuse(traced(NEG, X), None) is None


def test_a_dynamic_size_of_1_that_is_broadcast_is_a_stated_limit(iree):
    feeds = [{"x": np.ones(size, np.float32), "b": np.ones(2, np.float32)} for size in (2, 1)]
    case = traced("(float[n] x, float[2] b) => (float[2] y) { y = Add(x, b) }", *feeds)
    assert Judge(iree)(case).status == "unsupported"
    assert "broadcast" in Judge(iree).limit_met(case)


def test_that_limit_is_no_bug_when_it_shows_as_an_assertion_in_expand(iree):
    text = """(float[2, n] x, float[n] v) => (float[n] y, float[4] z) <int64[1] shape = {4}> {
        a, b, y = BatchNormalization<training_mode = 1>(x, v, v, v, v)
        z = Expand(v, shape)
    }"""
    feeds = [{"x": np.ones((2, size), np.float32), "v": np.ones(size, np.float32)} for size in (4, 1)]
    result = verdict(iree, text, *feeds, opset=21)
    assert result.status == "unsupported" and "not statically 1" in result.failure.message


def test_an_error_of_the_linker_points_at_its_node(iree):
    text = "(double[3] x) => (double[1] y, double[3] z) { z = Abs(x) a = Mish(x) y = ReduceSum(a) }"
    case = traced(text, {"x": np.ones(3)}, opset=18)
    failure = Judge(iree)(case, ["O0"]).failure
    if failure is None:
        pytest.skip("this release links tanh in float64")
    assert "undefined symbol" in failure.message
    assert [node.op for node in suspects(case.graph, failure)] == ["Mish"]


def test_a_crash_is_put_into_words(iree):
    crash = Failure("error", "compile", "iree-compile failed: Error code: -11")
    other = Failure("error", "compile", "iree-compile failed: error: null operand found", log="Error code: 1")
    assert "SIGSEGV" in iree.backend.amend(crash).message
    assert iree.backend.amend(other) is other


def test_another_error_is_no_refusal(iree):
    text = "(float[2] x) => (float[3] y) { y = Neg(x) }"
    outcome = iree.run(program(text), [X], {"level": "O0"})
    assert "error: " in outcome.failure.message
    assert not outcome.refused


def test_the_compiler_knows_every_switch(iree):
    names = iree.tool("passes", program(NEG), [X], {"level": "O3"})
    outcome = iree.run(program(NEG), [X], {"level": "O3", "disabled": names})
    assert outcome.outputs[0][0].tolist() == [-1, -2]
    assert iree.run(program(NEG), [X], {"level": "O3", "disabled": ["iree-no-such-flag"]}).failure


def test_the_ir_comes_with_its_command(iree):
    files = iree.tool("ir", program(NEG), [X], {"level": "O3"})
    assert "onnx.Neg" in files["model.mlir"]
    assert files["iree-compile.txt"].startswith("iree-compile model.mlir")
    assert "--iree-opt-level=O3" in files["iree-compile.txt"]


def test_a_repro_fails_for_the_findings_reason_and_not_for_how_text_stores_a_constant(iree):
    trace, judge = (
        traced("() => (uint16[2] y) <uint16[2] c = {1, 2}> { y = Identity(c) }", {}),
        Judge(iree),
    )
    found = judge(trace, ["O0"])
    if found.status != "failed":
        pytest.skip("this release has fixed it")
    finding = finding_for(judge, trace, found, pattern_for(judge, trace, (), found))
    assert choose_repro(finding, judge) and finding.setup.calls.raw_constants


def test_a_result_that_aliases_an_unsigned_input_is_read_as_declared(iree):
    text = "(uint32[2] x) => (int32[2] y) { y = Cast<to = 6>(x) }"
    assert verdict(iree, text, {"x": np.uint32([1, 2])}).status == "passed"


def test_a_type_that_it_calls_unhandled_is_a_gap(iree):
    text = "(uint16[2] x) => (uint16[2] y) { y = Sign(x) }"
    assert verdict(iree, text, {"x": np.uint16([1, 2])}).status == "unsupported"
