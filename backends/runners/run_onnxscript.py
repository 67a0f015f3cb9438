from collections.abc import Sequence
from typing import Any
from unittest import mock

import onnx
from onnxscript import ir, optimizer, rewriter


def rule_name(rule: Any) -> str:
    return rule.name or "".join(str(node.op) for node in rule._target_pattern) + "Rule"


def build(model: bytes, disabled: Sequence[str] = ()) -> bytes:
    proto = onnx.load_from_string(model)
    if not disabled:
        return optimizer.optimize(proto).SerializeToString()
    # The optimizer has no option that leaves a rewrite rule out.
    rules = [rule for rule in rewriter._DEFAULT_REWRITE_RULES if rule_name(rule) not in disabled]
    loaded = ir.serde.deserialize_model(proto)
    with mock.patch.object(rewriter, "_DEFAULT_REWRITE_RULES", rules):
        optimizer.optimize_ir(
            loaded,
            onnx_shape_inference="shape_inference" not in disabled,
            should_fold=lambda node: False if "constant_folding" in disabled else None,
        )
    return ir.serde.serialize_model(loaded).SerializeToString()
