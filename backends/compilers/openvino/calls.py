"""How a repro calls OpenVINO."""

from collections.abc import Iterator

from corpus.calls import Calls, ReproRequest
from corpus.python_source import block, literal


def calls(request: ReproRequest) -> Iterator[Calls]:
    settings = request.settings
    if settings.keys() - {"properties"}:
        return
    # These defaults lose accuracy on purpose, so with them the script could never pass.
    config: dict[str, object] = (
        {"INFERENCE_PRECISION_HINT": "f32"} if request.failure.stage != "import" else {}
    )
    if request.has_any("MatMulNBits DequantizeLinear") and request.failure.stage == "run":
        config["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = 0
    config |= settings.get("properties") or {}
    # OpenVINO keeps bfloat16 in arrays that claim to be float16.
    halves = request.in_bfloat16
    given = (
        f"ov.Tensor({x}.view(np.float16), {x}.shape, ov.Type.bf16)" if x in halves else x
        for x in request.inputs
    )
    run = [f"{request.results} = {block('compiled([', given, '])')}.to_tuple()"]
    run += [f"{y} = {y}.view(ml_dtypes.bfloat16)" for y in request.outputs if y in halves]
    # The runner has one thread, and with several a kernel may take another path.
    for each in (config, {"INFERENCE_NUM_THREADS": 1} | config):
        arguments = ["core.read_model(model.SerializeToString())", '"CPU"', *[literal(each)] * bool(each)]
        call = block("compiled = core.compile_model(", arguments, ")")
        yield request.calls("import openvino as ov", f"core = ov.Core()\n{call}", "\n".join(run))
