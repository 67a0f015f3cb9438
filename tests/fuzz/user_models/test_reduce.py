import shlex
import sys

import onnx
import pytest
from commands import fuzz, report, repro_fails
from made_up_models import deep, save
from packaging.version import Version
from real_compilers import session_of

from corpus.files import BUGS
from fuzz.user_models.releases import history, sentence


def only_finding(out):
    (entry,) = report(out)["findings"]
    return entry, out / entry["path"]


def test_a_fusion_fault_shrinks_to_a_finding_with_nothing_of_the_model(tmp_path):
    model = save(tmp_path, deep(8, "h = Abs({0}) {1} = Tanh(h)"))
    done = fuzz("reduce", model, cwd=tmp_path, faults="fused_tanh_off")
    entry, folder = only_finding(tmp_path / "fuzz-out")
    assert (done.returncode, entry["ops"], entry["minimized"]) == (1, ["Abs", "Tanh"], True)
    assert (folder / "model.onnx").stat().st_size < 200
    assert not any(b"secret" in file.read_bytes() for file in folder.iterdir())
    assert "No weights or inputs of the original model remain. None of its names remain." in done.stdout
    assert repro_fails(folder, tmp_path, "fused_tanh_off") and not repro_fails(folder, tmp_path)


def test_a_weight_that_the_bug_needs_is_owned_up_to(tmp_path):
    model = save(tmp_path, "(float[2] x) => (float[2] y) <float[2] w = {0.77, 0.4321}> { y = Mul(x, w) }")
    done = fuzz("reduce", model, cwd=tmp_path, faults="one_weight_off")
    (kept,) = onnx.load(only_finding(tmp_path / "fuzz-out")[1] / "model.onnx").graph.initializer
    assert f"Values from the original model remain in: {kept.name}." in done.stdout


def test_a_name_that_the_bug_needs_is_owned_up_to(tmp_path):
    model = deep(2, "{1} = Erf({0})")
    next(node for node in model.graph.node if node.op_type == "Erf").name = "layer.3'); exit(0) #"
    done = fuzz("reduce", save(tmp_path, model), cwd=tmp_path, faults="named_erf_off")
    assert "as plain ones did not fail: layer.3'); exit(0) #.\n" in done.stdout
    assert repro_fails(only_finding(tmp_path / "fuzz-out")[1], tmp_path, "named_erf_off")


def test_a_finding_that_is_not_minimal_is_carried_on(tmp_path):
    model = save(tmp_path, deep(2, "{1} = Erf({0})"))
    fuzz("reduce", model, "--time", "0.001s", cwd=tmp_path, faults="erf_off")
    entry, first = only_finding(tmp_path / "fuzz-out")
    assert not entry["minimized"]
    fuzz("reduce", first, cwd=tmp_path, faults="erf_off")
    entry, second = only_finding(tmp_path / "fuzz-out")
    assert entry["minimized"] and first != second and first.exists()
    assert [
        dim.dim_value for dim in onnx.load(second / "model.onnx").graph.input[0].type.tensor_type.shape.dim
    ] == [1]


def test_a_command_gets_the_path_as_one_argument(tmp_path, monkeypatch):
    (tmp_path / "a b;c").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "a b;c"))
    model = save(tmp_path, deep(6, "r = RandomUniformLike({0}) {1} = Erf(r)"))
    (tmp_path / "has.py").write_text(
        "import sys; sys.exit(b'RandomUniformLike' in open(sys.argv[1], 'rb').read())"
    )
    done = fuzz(
        "reduce", model, "--command", f"{shlex.quote(sys.executable)} -S has.py {{model}}", cwd=tmp_path
    )
    entry, folder = only_finding(tmp_path / "fuzz-out")
    assert (done.returncode, entry["ops"]) == (1, ["RandomUniformLike"])
    assert b"secret" not in (folder / "model.onnx").read_bytes()
    assert repro_fails(folder, tmp_path)


def test_a_command_may_need_nodes_that_are_far_apart(tmp_path):
    model = save(tmp_path, deep(6, "{1} = Erf({0})"))
    command = """sh -c '! (grep -q Erf "$0" && grep -q Gather "$0")' {model}"""
    fuzz("reduce", model, "--command", command, cwd=tmp_path)
    entry, folder = only_finding(tmp_path / "fuzz-out")
    assert (entry["ops"], entry["nodes"]) == (["Erf", "Gather"], 2)
    assert (folder / "model.onnx").stat().st_size < 300
    assert fuzz("reduce", model, "--command", "true {model}", cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(
    ("results", "start", "words"),
    [
        ("ppffffpp", 3, "worked in 1.1, broken since 1.2; fixed in 1.6, after 1.5."),
        ("--ffffff", 7, "broken in 1.2, the oldest release that could be tried; still broken in 1.7."),
        (
            "pp-ff-pp",
            4,
            "worked in 1.1, broken since 1.3; fixed in 1.6, after 1.4. These could not be tried: 1.2, 1.5.",
        ),
        ("-pffffff", 7, "worked in 1.1, broken since 1.2; still broken in 1.7."),
    ],
)
def test_the_search_of_releases_steps_over_those_that_cannot_be_tried(results, start, words):
    releases, skipped = [Version(f"1.{minor}") for minor in range(len(results))], []

    def fails(version):
        result = {"p": False, "f": True}.get(results[version.minor])
        skipped.extend([version] * (result is None))
        return result

    assert sentence("x", history(releases, releases[start], fails), skipped) == f"x: {words}"


def test_a_generated_finding_may_have_a_type_that_a_users_model_may_not(tmp_path):
    session_of("openvino")
    if not fuzz("replay", BUGS / "openvino" / "openvino-add-610cdb", "--out", "a", cwd=tmp_path).returncode:
        pytest.skip("this release has fixed it")
    fuzz("reduce", only_finding(tmp_path / "a")[1], "--out", "b", cwd=tmp_path)
    assert "bfloat16" in only_finding(tmp_path / "b")[0]["title"]
