from collections.abc import Sequence

import onnx
import onnxsim

STAGES = ("constant_folding", "shape_inference", "optimization")


def build(model: bytes, disabled: Sequence[str] = ()) -> bytes:
    simplified, _ = onnxsim.simplify(
        onnx.load_from_string(model),
        skipped_optimizers=[name for name in disabled if name not in STAGES],
        skip_constant_folding="constant_folding" in disabled,
        skip_shape_inference="shape_inference" in disabled,
        perform_optimization="optimization" not in disabled,
    )
    return simplified.SerializeToString()
