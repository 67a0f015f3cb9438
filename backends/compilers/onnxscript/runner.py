from collections.abc import Sequence
from typing import Any
from unittest import mock

import onnx
from onnxscript import ir, optimizer, rewriter


def rule_name(rule: Any) -> str:
    return rule.name or "".join(str(node.op) for node in rule._target_pattern) + "Rule"


def optimize(proto: onnx.ModelProto, disabled: Sequence[str]) -> onnx.ModelProto:
    if not disabled:
        return optimizer.optimize(proto)
    # The optimizer has no option that leaves a rewrite rule out.
    rules = [rule for rule in rewriter._DEFAULT_REWRITE_RULES if rule_name(rule) not in disabled]
    loaded = ir.serde.deserialize_model(proto)
    with mock.patch.object(rewriter, "_DEFAULT_REWRITE_RULES", rules):
        optimizer.optimize_ir(
            loaded,
            onnx_shape_inference="shape_inference" not in disabled,
            should_fold=lambda node: False if "constant_folding" in disabled else None,
        )
    return ir.serde.serialize_model(loaded)


def build(model: bytes, disabled: Sequence[str] = ()) -> bytes:
    try:
        return optimize(onnx.load_from_string(model), disabled).SerializeToString()
    except ir.passes.PassError as error:
        cause: BaseException = error  # its own message is the same for every fault
    while cause.__cause__:
        cause = cause.__cause__
    raise cause
