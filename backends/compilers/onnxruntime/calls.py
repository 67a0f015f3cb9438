"""How a repro calls ONNX Runtime."""

from collections.abc import Iterator

from corpus.calls import Calls, ReproRequest
from corpus.python_source import block, literal


def _run(request: ReproRequest) -> str:
    """ONNX Runtime neither takes nor gives NumPy's arrays of bfloat16."""
    halves = request.in_bfloat16
    if not halves:
        return f"{request.results} = session.run(None, {request.feed})"
    lines = [
        f"{x} = ort.OrtValue.ortvalue_from_numpy_with_onnx_type({x}, onnx.TensorProto.BFLOAT16)"
        if x in halves
        else f"{x} = ort.OrtValue.ortvalue_from_numpy({x})"
        for x in request.inputs
    ]
    lines.append(f"{request.results} = session.run_with_ort_values(None, {request.feed})")
    for y in request.outputs:
        data = f"ctypes.string_at({y}.data_ptr(), 2 * int(np.prod({y}.shape())))"
        bits = f"np.frombuffer({data}, ml_dtypes.bfloat16).reshape({y}.shape())"
        lines.append(f"{y} = {bits if y in halves else f'{y}.numpy()'}")
    return "\n".join(lines)


def calls(request: ReproRequest) -> Iterator[Calls]:
    settings = request.settings
    if settings.keys() - {"level", "threads", "options", "external_data"}:
        return
    if any("." not in name for name in settings.get("options") or ()):
        return
    entries = {name: str(value) for name, value in (settings.get("options") or {}).items()}
    entries.pop("session.intra_op.allow_spinning", None)
    lines, arguments, source = [], [], "model.SerializeToString()"
    if settings["level"] != "ORT_ENABLE_ALL":
        lines.append(f"options.graph_optimization_level = ort.GraphOptimizationLevel.{settings['level']}")
    if settings.get("threads", 1) != 1:
        lines.append(f"options.intra_op_num_threads = {settings['threads']!r}")
    # These defaults lose accuracy on purpose, so with them the script could never pass.
    is_lossy = request.failure.stage == "run" and request.has_any("DequantizeLinear")
    graph = request.case.graph
    dequantized = {each.inputs[0] for each in graph.walk() if each.op == "DequantizeLinear"}
    # Weights that are inputs of the model are never packed into a MatMulNBits.
    if is_lossy and request.has_any("MatMul") and dequantized - graph.inputs.keys():
        entries.setdefault("session.qdq_matmulnbits_accuracy_level", "1")
    if is_lossy and [each.op for each in graph.walk()].count("QuantizeLinear") > 1:
        entries.setdefault("session.disable_double_qdq_remover", "1")
    if is_lossy and request.has_any("Conv ConvTranspose Gemm"):
        arguments.append('disabled_optimizers=["WeightBiasQuantization"]')
    entered = [f"options.add_session_config_entry({literal(k)}, {literal(v)})" for k, v in entries.items()]
    saving = []
    if settings.get("external_data"):
        source = '"model_with_data.onnx"'
        saving = [f"onnx.save(model, {source}, save_as_external_data=True, size_threshold=256)"]
    for options in ([entered] if request.fails_everywhere and lines else []) + [lines + entered]:
        session = block(
            "session = ort.InferenceSession(", [source, *["options"] * bool(options), *arguments], ")"
        )
        statements = [*saving, *["options = ort.SessionOptions()"] * bool(options), *options, session]
        yield request.calls("import onnxruntime as ort", "\n".join(statements), _run(request))
