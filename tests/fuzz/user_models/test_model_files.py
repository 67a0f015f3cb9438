import numpy as np
import onnx
import onnxruntime
import pytest
from commands import fuzz, report
from made_up_models import deep, parsed, save
from onnx import numpy_helper

from corpus.errors import UserError
from fuzz.user_models.inputs import given, made_up, parse_dims
from fuzz.user_models.loading import load_model

IDS = np.zeros((1, 3), np.int64)
NEG = b"g (float[1] x) => (float[1] y) { y = Neg(x) }"


def refusal(function, *arguments):
    with pytest.raises(UserError) as caught:
        function(*arguments)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.fixture
def graph(tmp_path):
    return load_model(tmp_path / save(tmp_path, deep(1))).graph


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("m.onnx", deep(1).SerializeToString()[:-900], "cut off"),
        ("m.onnx", b"", "cut off"),
        ("m.onnx", b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS pointer"),
        ("m.onnxtxt", b"<ir_version: 8> g (float[1] x) => ", "not valid ONNX text"),
        ("m.onnxtxt", b"g () => () {" + b"y = If(c) <then_branch = g () => () {" * 5000, "16 deep"),
        (
            "m.onnx",
            parsed("(float[2] x) => (float[3] y) { y = Neg(x) }").SerializeToString(),
            "itself is invalid",
        ),
        (
            "m.onnx",
            parsed("(float[] x) => (int32[] y) { y = Neg(x) }").SerializeToString(),
            "itself is invalid",
        ),
        (
            "m.onnx",
            parsed("(float[] x) => (float[] y) { y = Neg(z) }").SerializeToString(),
            "itself is invalid",
        ),
        ("m.onnxtxt", b'<ir_version: 99, opset_import: ["": 18]> ' + NEG, "IR version 99, and onnx"),
        (
            "m.onnxtxt",
            b'<ir_version: 8, opset_import: ["": 99]> ' + NEG.replace(b"Neg", b"New"),
            "opset 99, and",
        ),
        ("m.textproto", b"graph { nod {", "not a model in textproto"),
        ("m.textproto", b"graph {" + b"node { attribute { g {" * 5000, "not a model in textproto"),
        ("m.json", b"{", "not a model in json"),
        ("m.pt", b"PK\x03\x04" + bytes(30), "a zip archive"),
    ],
    ids=range(14),
)
def test_a_bad_model_gets_one_line(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    assert cause in refusal(load_model, tmp_path / name)


def test_text_is_read(tmp_path):
    (tmp_path / "m.onnxtxt").write_text(onnx.printer.to_text(deep(1)))
    assert len(load_model(tmp_path / "m.onnxtxt").graph.nodes) == 7


@pytest.mark.parametrize("name", ["m.textproto", "m.pbtxt", "m.json"])
def test_the_text_forms_of_protobuf_are_read(tmp_path, name):
    onnx.save(deep(1), tmp_path / name)
    assert load_model(tmp_path / name).written == deep(1).SerializeToString()


def test_onnx_runtimes_own_format_is_named(tmp_path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "m.ort")
    onnxruntime.InferenceSession(deep(1).SerializeToString(), options)
    assert "ONNX Runtime's own format" in refusal(load_model, tmp_path / "m.ort")


@pytest.mark.parametrize("signature", ["(float[] x) => (float[] y)", "(float[1,4,16] x) => (y)"])
def test_a_model_without_declared_shapes_is_checked_and_reduced(tmp_path, signature):
    model = save(tmp_path, signature + "{ e = Erf(x)  t = Transpose<perm = [0,2,1]>(e)  y = Neg(t) }")
    assert fuzz("check", model, "--out", "sound", cwd=tmp_path).returncode == 0
    assert fuzz("reduce", model, cwd=tmp_path, faults="erf_off").returncode == 1
    (finding,) = report(tmp_path / "fuzz-out")["findings"]
    assert (finding["ops"], finding["minimized"]) == (["Erf"], True)
    onnx.checker.check_model(tmp_path / "fuzz-out" / finding["path"] / "model.onnx")


@pytest.mark.parametrize("shared", [False, True])
def test_a_model_in_hugging_faces_cache_opens(tmp_path, shared):
    repository = tmp_path / "hub" / "models--a--b"
    folder = repository / "snapshots" / "751bff" / "onnx"
    for each in (folder, repository / "blobs", tmp_path / "hub" / "blobs" / "ab"):
        each.mkdir(parents=True)
    path = folder / save(folder, deep(1), save_as_external_data=True, location="weights")
    expected = load_model(path).written
    for file, digest in ((path, "ab01"), (folder / "weights", "ab02")):
        blob = file.rename(repository / "blobs" / digest)
        file.symlink_to(f"../../../blobs/{digest}")
        if shared:
            blob.rename(tmp_path / "hub" / "blobs" / "ab" / digest)
            blob.symlink_to(f"../../blobs/ab/{digest}")
    assert load_model(path).written == expected
    blob.resolve().rename(tmp_path / "elsewhere")
    blob.unlink(missing_ok=True)
    assert "'weights' are missing" in refusal(load_model, path)
    blob.symlink_to(tmp_path / "elsewhere")
    assert "outside the model's folder" in refusal(load_model, path)


def test_links_to_a_model_and_to_the_weights_beside_it_open(tmp_path):
    real, links = tmp_path / "real", tmp_path / "links"
    real.mkdir()
    links.mkdir()
    name = save(real, deep(1), save_as_external_data=True, location="weights")
    for each in (name, "weights"):
        (links / each).symlink_to(real / each)
    assert load_model(links / name).written == load_model(real / name).written
    (links / name).unlink()
    (links / name).write_bytes((real / name).read_bytes())
    assert "outside the model's folder" in refusal(load_model, links / name)


def test_functions_that_multiply_are_refused_before_they_are_inlined(tmp_path):
    def function(level):
        calls = " ".join(f"t{i + 1} = {f'local.F{level - 1}' if level else 'Neg'}(t{i})" for i in range(10))
        return f'<domain: "local", opset_import: ["": 18, "local": 1]> F{level} (t0) => (t10) {{ {calls} }}'

    model = parsed(
        "(float[1] x) => (float[1] y) { y = local.F9(x) }", functions=" ".join(map(function, range(10)))
    )
    assert "100,000 nodes" in refusal(load_model, tmp_path / save(tmp_path, model))


def test_external_weights_must_be_whole_and_in_the_folder(tmp_path):
    folder = tmp_path / "inner"
    folder.mkdir()
    path = folder / save(folder, deep(1), save_as_external_data=True, location="weights")
    data = (folder / "weights").read_bytes()
    (folder / "weights").write_bytes(data[:-100])
    assert "external weights" in refusal(load_model, path)
    (folder / "weights").unlink()
    assert "'weights' are missing" in refusal(load_model, path)
    (tmp_path / "weights").write_bytes(data)
    (folder / "weights").symlink_to(tmp_path / "weights")
    assert "outside the model's folder" in refusal(load_model, path)
    model = onnx.load(path, load_external_data=False)
    next(t for t in model.graph.initializer if t.external_data).external_data[0].value = "../weights"
    path.write_bytes(model.SerializeToString())
    assert "'../weights' lie outside" in refusal(load_model, path)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"secret_id": IDS}, "the nearest is 'secret_ids'"),
        ({}, "no value for the input 'secret_ids'"),
        ({"secret_ids": IDS.astype(np.int32)}, "the dtype int64"),
        ({"secret_ids": IDS[0]}, "the shape int64[secret_batch,secret_length]"),
        ({"secret_ids": np.array([{}], object)}, "allow_pickle"),
    ],
)
def test_bad_inputs_get_one_line(tmp_path, graph, arrays, cause):
    np.savez(tmp_path / "inputs.npz", **arrays)
    assert cause in refusal(given, graph, tmp_path / "inputs.npz")


def test_inputs_come_from_the_model_zoo_too(tmp_path, graph):
    (tmp_path / "input_0.pb").write_bytes(numpy_helper.from_array(IDS + 7).SerializeToString())
    assert given(graph, tmp_path)["secret_ids"].tolist() == [[7, 7, 7]]


def test_made_up_ids_span_their_table(graph):
    ids = next(made_up(graph, parse_dims(["secret_batch=40"])))["secret_ids"]
    assert (ids.shape, ids.min(), ids.max()) == ((40, 16), 0, 49)
    assert "unknown dimension 'batch'" in refusal(next, made_up(graph, {"batch": 2}))
    assert "the limit" in refusal(next, made_up(graph, {"secret_batch": 10**11}))
