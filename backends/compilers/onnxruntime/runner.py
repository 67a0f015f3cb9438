import ctypes
import tempfile
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort

# By default, these trade accuracy for speed on purpose.
EXACT = {"session.qdq_matmulnbits_accuracy_level": "1", "session.disable_double_qdq_remover": "1"}
# Shape inference cannot read external data, so small tensors such as shapes stay in the model.
EXTERNAL_FROM = 256


def to_value(array: np.ndarray) -> ort.OrtValue:
    if array.dtype.name == "bfloat16":
        return ort.OrtValue.ortvalue_from_numpy_with_onnx_type(array, onnx.TensorProto.BFLOAT16)
    return ort.OrtValue.ortvalue_from_numpy(array)


def to_array(value: ort.OrtValue) -> np.ndarray:
    if value.data_type() != "tensor(bfloat16)":
        return np.array(value.numpy())
    data = ctypes.string_at(value.data_ptr(), 2 * int(np.prod(value.shape())))
    return np.frombuffer(data, "bfloat16").reshape(value.shape())


def build(
    model: bytes,
    level: str,
    provider: str = "CPUExecutionProvider",
    disabled: Sequence[str] = (),
    save_to: str = "",
    threads: int = 1,
    external_data: bool = False,
    options: Mapping[str, Any] | None = None,
    lossy: Sequence[str] = (),
) -> Callable:
    """An option is an attribute of SessionOptions, or a configuration entry if its name has a dot."""
    settings = ort.SessionOptions()
    settings.intra_op_num_threads = threads
    settings.graph_optimization_level = getattr(ort.GraphOptimizationLevel, level)
    settings.optimized_model_filepath = save_to
    exact = {name: value for name, value in EXACT.items() if name not in lossy}
    for name, value in {**exact, **(options or {})}.items():
        if "." in name:
            settings.add_session_config_entry(name, str(value))
        else:  # a member of an enumeration goes by its name
            setattr(settings, name, getattr(type(getattr(settings, name)), str(value), value))
    source: bytes | str = model
    if external_data:
        source = f"{(folder := tempfile.TemporaryDirectory()).name}/model.onnx"
        onnx.save(
            onnx.load_from_string(model), source, save_as_external_data=True, size_threshold=EXTERNAL_FROM
        )
    disabled = [*disabled, *{"WeightBiasQuantization"}.difference(lossy)]
    session = ort.InferenceSession(
        source, settings, [provider], disabled_optimizers=disabled, enable_fallback=False
    )
    if external_data:
        folder.cleanup()
    names = [each.name for each in session.get_inputs()]
    if all(each.type != "tensor(bfloat16)" for each in session.get_inputs() + session.get_outputs()):
        return lambda inputs: [np.array(each) for each in session.run(None, dict(zip(names, inputs)))]
    return lambda inputs: list(
        map(to_array, session.run_with_ort_values(None, dict(zip(names, map(to_value, inputs)))))
    )
