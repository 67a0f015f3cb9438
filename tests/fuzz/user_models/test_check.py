import numpy as np
import onnx
import pytest
from commands import PLANTED, fuzz, report
from made_up_models import EXPORTED_PAD, deep, parsed, save

from backends.host.targets import resolve
from fuzz.judging.judge import Judge
from fuzz.user_models import explaining
from fuzz.user_models.audit import audit
from fuzz.user_models.checking import Check
from fuzz.user_models.inputs import made_up
from fuzz.user_models.loading import load_model
from fuzz.user_models.probe import asking
from fuzz.user_models.subject import ModelFault, first_sound

FAULTS = "erf_off,transpose_ignored,fused_tanh_off,computed_pads_refused"


@pytest.fixture(scope="module")
def ort():
    """With faults in operators that only the tests of those faults use."""
    with pytest.MonkeyPatch.context() as patch, Judge.open(resolve("onnxruntime"), 60) as judge:
        patch.setenv("PYTHONPATH", str(PLANTED))
        patch.setenv("PLANTED", FAULTS)
        judge.session.start()
        patch.undo()
        yield judge


@pytest.fixture
def check(ort, tmp_path):
    def run(model, **options):
        written, graph = load_model(tmp_path / save(tmp_path, model, **options))
        subject = first_sound(graph, made_up(graph, {}), asking(ort, graph))
        account = Check(ort, subject, written, lambda text: None).run()
        return account, "\n".join([*explaining.details(account), explaining.headline(account)])

    return run


def test_every_node_of_a_deep_model_with_external_weights_is_judged(check):
    account, words = check(deep(20), save_as_external_data=True, size_threshold=1000)
    assert account.status == "passed"
    assert "Passed: all 102 nodes" in words


@pytest.mark.parametrize(
    ("middle", "op", "config"),
    [
        ("{1} = Erf({0})", "Erf", "unoptimized"),
        ("{1} = Transpose<perm = [0,2,1]>({0})", "Transpose", "unoptimized"),
        ("h = Abs({0}) {1} = Tanh(h)", "Tanh", "optimized"),
    ],
)
def test_a_fault_in_the_middle_is_named(check, middle, op, config):
    account, words = check(deep(20, middle))
    assert (account.status, account.culprit.op, account.failure.config) == ("failed", op, config)
    assert f"--> secret_middle: float32[1,16,16] = {op}(" in words
    assert account.isolated


def test_the_first_wrong_node_is_blamed_and_not_the_one_that_complains(tmp_path):
    done = fuzz("check", save(tmp_path, EXPORTED_PAD), cwd=tmp_path, faults="slice_not_reversed")
    assert done.returncode == 1
    assert "the first wrong node is Slice 'backward'" in done.stdout
    assert "The error comes later, from Conv 'conv'" in done.stdout
    assert [each["ops"] for each in report(tmp_path / "fuzz-out")["findings"]] == [["Slice"]]


def test_every_refused_node_is_listed(check):
    account, words = check(
        "(double[2] x) => (double[2] y) "
        "{ [one] a = Atan(x) b = Neg(a) [two] c = Atan(b) [three] y = Asinh(c) }"
    )
    assert account.status == "unsupported"
    assert [node.name for node in account.refused] == ["one", "two", "three"]
    assert "refuses 3 nodes" in words
    assert [node.op for node in check(EXPORTED_PAD)[0].refused] == ["Pad"]


def test_what_has_no_reference_is_not_called_passed(check):
    account, words = check(
        """(float[2,2] x) => (float[2,2] y) { a = com.microsoft.Inverse(x) b = RandomUniformLike(a)
        c = Add(a, b) y = Neg(c) }"""
    )
    assert {node.op for node in account.judged["unoptimized"]} == {"Add", "Neg"}
    assert "Not judged (random): 1 RandomUniformLike" in words
    assert "Not judged (no reference has the operator): 1 com.microsoft.Inverse" in words
    assert account.status == "undecided"


def test_a_node_that_no_output_depends_on_needs_no_verdict(check):
    account, _ = check("(float[2,2] x) => (float[2,2] y) { a = com.microsoft.Inverse(x) y = Neg(x) }")
    assert account.status == "passed"


def test_a_result_near_the_reference_is_right_however_wide_its_bounds(check):
    account, _ = check("(float16[4,2000] x, float16[2000,4] w) => (float16[4,4] y) { y = MatMul(x, w) }")
    assert account.status == "passed"


def test_indices_of_a_fused_embedding_stay_within_their_tables(check):
    account, _ = check(
        """(int32[1,4] ids, int32[1,4] kinds) => (float[1,4,2] y, int32[1] n)
        <float[3,2] w = {1,2,3,5,8,1}, float[4,2] p = {1,0,0,2,3,0,0,9},
        float[2,2] s = {0,1,7,0}, float[2] g = {1,2}>
        { y, n = com.microsoft.EmbedLayerNormalization(ids, kinds, w, p, s, g, g) }"""
    )
    assert account.status == "passed"


def test_an_error_is_not_blamed_on_an_unrelated_wrong_node(tmp_path):
    model = save(tmp_path, "(float[9] x) => (float[9] y) { e = Erf(x) [rejected] y = Softsign(e) }")
    done = fuzz("reduce", model, cwd=tmp_path, faults="erf_off,softsign_raises")
    (finding,) = report(tmp_path / "fuzz-out")["findings"]
    assert (done.returncode, finding["ops"], finding["kind"]) == (1, ["Softsign"], "error")


def test_nothing_decided_is_no_verdict(check):
    account, _ = check("(float[2] x) => (float[2] y) { y = RandomUniformLike(x) }")
    assert account.status == "undecided"


def test_functions_sequences_and_old_opsets_are_judged(check):
    function = '<domain: "local", opset_import: ["": 18]> F (p) => (q) { r = Neg(p) q = Erf(r) }'
    account, _ = check(parsed("(float[9] x) => (float[9] y) { y = local.F(x) }", functions=function))
    assert account.culprit.op == "Erf"
    account, _ = check(
        "(float[3,2] x) => (float[1,2] y) <int64 i = {1}> "
        "{ s = SplitToSequence(x) t = SequenceAt(s, i) y = Neg(t) }"
    )
    assert (account.status, len(account.judged["optimized"])) == ("passed", 3)
    old = """(float[1,1,4,4] x) => (float[1,1,?,?] y) <float[4] s = {1,1,2,2}> {
        a = Slice<starts = [1], ends = [3], axes = [2]>(x) b = Pad<pads = [0,0,1,0,0,0,0,1], value = 2.0>(a)
        c = Clip<min = -0.5, max = 1.5>(b) d, i = TopK<k = 2>(c)
        e = Dropout<ratio = 0.3>(d) y = Upsample(e, s) }"""
    account, words = check(parsed(old, opset=9))
    assert "Passed: all 6 nodes" in words


def test_a_fault_within_a_long_branch_is_named(check):
    chain = " ".join(f"t{i + 1} = {'Erf' if i == 20 else 'Neg'}(t{i})" for i in range(30))
    account, _ = check(
        f"""(float[9] t0) => (float[9] y) <bool c = {{1}}> {{ y = If(c) <
        then_branch = a () => (float[9] t30) {{ {chain} }},
        else_branch = b () => (float[9] e) {{ e = Neg(t0) }}> }}"""
    )
    assert account.culprit.outputs == ("t21",)


def test_a_reader_that_is_computed_another_way_is_no_alarm(check):
    subject = check("(float[1] x) => (float[1] y) { e = Exp(x) y = Tan(e) }")[0].subject
    subject.feed = {"x": np.array([0.4515], np.float32)}  # e is near a pole, so its rounding shows in y
    e = np.exp(subject.feed["x"].astype(np.float64))
    seen = {"e": e.astype(np.float32), "y": np.tan(e + 2e-6).astype(np.float32)}
    assert not audit(subject, seen, lambda node: False).wrong
    assert audit(subject, seen, lambda node: True).wrong
    assert audit(subject, {**seen, "y": seen["y"] * 2}, lambda node: False).wrong


def test_the_model_itself_may_be_at_fault(check, tmp_path):
    with pytest.raises(ModelFault, match="Reshape") as caught:
        check("(float[n] x) => (float[?,?] y) <int64[2] s = {5,-1}> { y = Reshape(x, s) }")
    assert caught.value.invalid
    model = save(tmp_path, "(int32[2] x) => (int32[2] y) { z = Sub(x, x) y = Div(x, z) }")
    before = onnx.load(tmp_path / model)
    done = fuzz("check", model, cwd=tmp_path)
    assert done.returncode == 3
    assert "the model itself is at fault" in done.stdout and "integer division by zero" in done.stdout
    assert onnx.load(tmp_path / model) == before
