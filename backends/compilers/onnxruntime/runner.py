from collections.abc import Callable, Sequence

import numpy as np
import onnxruntime as ort


def build(
    model: bytes,
    level: str,
    provider: str = "CPUExecutionProvider",
    disabled: Sequence[str] = (),
    save_to: str = "",
) -> Callable:
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = getattr(ort.GraphOptimizationLevel, level)
    options.optimized_model_filepath = save_to
    # By default, these three trade accuracy for speed on purpose.
    options.add_session_config_entry("session.qdq_matmulnbits_accuracy_level", "1")
    options.add_session_config_entry("session.disable_double_qdq_remover", "1")
    disabled = [*disabled, "WeightBiasQuantization"]
    session = ort.InferenceSession(
        model, options, [provider], disabled_optimizers=disabled, enable_fallback=False
    )
    names = [each.name for each in session.get_inputs()]
    return lambda inputs: [np.array(each) for each in session.run(None, dict(zip(names, inputs)))]
