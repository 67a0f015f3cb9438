"""How a repro calls OpenVINO."""

from collections.abc import Iterator

from corpus.calls import Calls, Occasion
from corpus.python_source import block, literal


def calls(occasion: Occasion) -> Iterator[Calls]:
    settings = occasion.settings
    if settings.keys() - {"properties"}:
        return
    # These defaults lose accuracy on purpose, so with them the script could never pass.
    config: dict[str, object] = (
        {"INFERENCE_PRECISION_HINT": "f32"} if occasion.failure.stage != "import" else {}
    )
    if occasion.has_any("MatMulNBits DequantizeLinear") and occasion.failure.stage == "run":
        config["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = 0
    config |= settings.get("properties") or {}
    arguments = ["core.read_model(model.SerializeToString())", '"CPU"', *[literal(config)] * bool(config)]
    compile = f"core = ov.Core()\n{block('compiled = core.compile_model(', arguments, ')')}"
    # OpenVINO keeps bfloat16 in arrays that claim to be float16.
    halves = occasion.in_bfloat16
    given = (
        f"ov.Tensor({x}.view(np.float16), {x}.shape, ov.Type.bf16)" if x in halves else x
        for x in occasion.inputs
    )
    run = [f"{occasion.results} = {block('compiled([', given, '])')}.to_tuple()"]
    run += [f"{y} = {y}.view(ml_dtypes.bfloat16)" for y in occasion.outputs if y in halves]
    yield occasion.calls("import openvino as ov", compile, "\n".join(run))
