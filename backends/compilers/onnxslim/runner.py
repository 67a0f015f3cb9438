from collections.abc import Sequence

import onnx
import onnxslim


def build(model: bytes, disabled: Sequence[str] = ()) -> bytes:
    slimmed = onnxslim.slim(
        onnx.load_from_string(model),
        skip_fusion_patterns=disabled,
        skip_optimizations=disabled,
        no_shape_infer="shape_inference" in disabled,
    )
    return slimmed.SerializeToString()
