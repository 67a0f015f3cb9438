"""What every backend must do, on the real compiler. One that is not installed is skipped by name."""

import subprocess
from dataclasses import replace
from itertools import product

import numpy as np
import onnx
import pytest
from commands import fuzz, report

from backends import registry
from backends.host.targets import resolve
from corpus.case import Expected
from corpus.errors import UserError
from corpus.proto import from_model
from fuzz.findings.confirming import offered_setups
from fuzz.findings.investigation import finding_for, pattern_for
from fuzz.judging.judge import Judge
from fuzz.judging.packing import Packer
from oracles.evaluate import make_trace
from reports.folder import folder_files

X = np.array([[1, -2, 3], [-4, 5, 0.5]], np.float32)


def case(text, *feeds):
    return make_trace(
        from_model(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> g {text}')), feeds
    )


SEVERAL_TYPES = case(
    """(float[2,3] x, int32[3] k) => (float[2,2] y, bool[2,3] positive, int32[3] twice)
    <float[3,2] w = {1, 2, 3, 4, 5, 6}, float zero = {0}>
    { r = Relu(x)  y = MatMul(r, w)  positive = Greater(x, zero)  twice = Add(k, k) }""",
    {"x": X, "k": np.array([1, -2, 3], np.int32)},
)
SEVERAL_SIZES = case(
    "(float[n,3] x) => (float[?,3] y) { t = Tanh(x)  y = Mul(t, x) }", {"x": X}, {"x": np.tile(X, (2, 1))}
)


@pytest.fixture(scope="module", params=registry.names())
def judge(request):
    try:
        target = resolve(request.param)
    except UserError as error:
        pytest.skip(f"{request.param}: {' '.join(str(error).split())}")
    with Judge.open(target, timeout=300) as opened:
        yield opened


def test_several_types_and_outputs_in_every_configuration(judge):
    verdict = judge(SEVERAL_TYPES)
    assert verdict.configs == dict.fromkeys(judge.target.configs, "passed"), verdict.failure
    assert judge.session.version != "unknown"


def test_one_model_at_several_sizes_within_a_pack(judge):
    verdicts = [verdict for _, verdict in Packer(judge).verdicts([SEVERAL_SIZES, SEVERAL_TYPES])]
    assert [each.status for each in verdicts] == ["passed", "passed"], verdicts


def test_a_wrong_result_is_seen_and_its_repro_runs_alone(judge, tmp_path):
    """The compiler is right here, so it is the expected value that is made wrong."""
    right = case("(float[2,3] x) => (float[2,3] y) { y = Abs(x) }", {"x": X})
    wrong = case("(float[2,3] x) => (float[2,3] y) { y = Abs(x) }", {"x": X})
    wrong.case.expected[0]["y"].value[0, 0] += 1
    config, settings = next(iter(judge.target.configs.items()))
    verdict = judge.one(judge.encode(wrong), wrong.case, config, settings)  # with no control to excuse it
    assert (verdict.status, verdict.failure.kind) == ("failed", "value")
    if judge.backend.rewriter:  # its repro passes over a value on which the original model agrees with it
        wrong.case.expected[0]["y"] = Expected(X.T, np.zeros(X.T.shape))
        verdict = replace(verdict, failure=replace(verdict.failure, kind="shape"))
    statuses = []
    for source, index in product(
        (wrong, right), (0, -1)
    ):  # with the compiler's own calls, and with the runner
        finding = finding_for(judge, source, verdict, pattern_for(judge, source, (), verdict))
        finding.setup = offered_setups(finding, judge)[index]
        files = folder_files(finding, "A title")
        assert (b"def build(" in files["repro.py"]) == bool(index or not judge.backend.calls)
        if judge.backend.front_end.reads_onnx or not judge.session.forks:
            (tmp_path / "repro.py").write_bytes(files["repro.py"])
            done = subprocess.run(
                [judge.target.python, "repro.py"], cwd=tmp_path, capture_output=True, text=True
            )
            statuses.append((done.returncode != 0, "AssertionError" in done.stderr))
        else:
            failure = judge.session.script_failure("repro.py", {"repro.py": files["repro.py"]}, 180)
            statuses.append((bool(failure), bool(failure) and "AssertionError" in failure.message))
    assert statuses == [(True, True)] * 2 + [(False, False)] * 2


def test_the_list_names_each_backend_and_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setenv("FUZZ_CACHE", str(tmp_path))
    rows = {line.split()[0]: line for line in fuzz("backends", cwd=tmp_path).stdout.splitlines()}
    assert list(rows) == registry.names() and "ready" in rows["onnxruntime"]
    assert rows["tvm"].endswith("fuzz backends install tvm")
    done = fuzz("run", "--backend", "tvm", cwd=tmp_path)
    assert done.returncode == 2 and "fuzz backends install tvm" in done.stderr


def test_two_builds_and_a_second_opinion_in_one_run(tmp_path):
    backends = [f"--backend={spec}" for spec in ("onnxruntime", "onnxruntime==1.20.1", "onnx-reference")]
    arguments = ["--ops", "PRelu", "--dtypes", "float32", "--opset", 17, "--max-nodes", 1, "--cases", 150]
    assert fuzz("run", *backends, *arguments, "--seed", 1, "--jobs", 1, cwd=tmp_path).returncode == 1
    data = report(tmp_path / "fuzz-out")
    assert data["cases"] == 150 and data["backends"]["onnxruntime==1.20.1"]["version"] == "1.20.1"
    (finding,) = [each for each in data["findings"] if each["seen_on"] == ["onnxruntime==1.20.1"]]
    text = (tmp_path / "fuzz-out" / finding["path"] / "issue.md").read_text()
    assert "also comes from onnxruntime" in text and "onnx-reference" in text and not finding["doubtful"]


def test_an_empty_vector_is_handed_over_in_a_form_that_the_compiler_takes(judge):
    sizes = [{"x": np.ones(size, np.float32)} for size in (3, 0)]
    verdict = judge(
        case("(float[n] x) => (float[?] y) { y = Neg(x) }", *sizes), list(judge.target.configs)[:1]
    )
    assert verdict.status != "failed", verdict.failure
