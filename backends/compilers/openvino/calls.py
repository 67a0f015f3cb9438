"""How a repro calls OpenVINO."""

from collections.abc import Iterator

from corpus.calls import Calls, Occasion
from corpus.python_source import block, literal


def calls(occasion: Occasion) -> Iterator[Calls]:
    settings = occasion.settings
    if occasion.has_bfloat16_ends or settings.keys() - {"properties"}:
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
    run = f"{occasion.results} = compiled([{', '.join(occasion.inputs)}]).to_tuple()"
    yield occasion.calls("import openvino as ov", compile, run)
