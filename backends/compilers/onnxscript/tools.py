"""The names of the passes of onnxscript."""

from typing import Any


def passes(runner: Any, model: bytes, **settings: Any) -> list[str]:
    rules = dict.fromkeys(map(runner.rule_name, runner.rewriter._DEFAULT_REWRITE_RULES))
    return [*rules, "constant_folding", "shape_inference"]
