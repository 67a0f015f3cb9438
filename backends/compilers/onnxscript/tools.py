"""The model that onnxscript returns, and its passes."""

from typing import Any

import onnx


def ir(runner: Any, model: bytes, **settings: Any) -> dict[str, str]:
    return {"rewritten.onnxtxt": onnx.printer.to_text(onnx.load_from_string(runner.build(model, **settings)))}


def passes(runner: Any, model: bytes, **settings: Any) -> list[str]:
    rules = dict.fromkeys(map(runner.rule_name, runner.rewriter._DEFAULT_REWRITE_RULES))
    return [*rules, "constant_folding", "shape_inference"]
