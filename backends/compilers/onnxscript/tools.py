"""The passes and rewrite rules of onnxscript, and which of them change a model."""

from typing import Any
from unittest import mock

from onnxscript import ir
from onnxscript.rewriter import RewriteRule

# The passes that go by the name of their switch, and those that only run others.
_RENAMED = {"FoldConstantsPass": "constant_folding"}
_GROUPS = ("Sequential", "PassManager", "RewritePass")


def _rules(runner: Any) -> list[str]:
    return list(dict.fromkeys(map(runner.rule_name, runner.rewriter._DEFAULT_REWRITE_RULES)))


def passes(runner: Any, model: bytes, **settings: Any) -> list[str]:
    return [*_rules(runner), "constant_folding", "shape_inference"]


def fired(runner: Any, model: bytes, **settings: Any) -> dict[str, bool]:
    changed = dict.fromkeys(_rules(runner), False)
    try_rewrite, call = RewriteRule.try_rewrite, ir.passes.PassBase.__call__

    def watched_rule(rule: Any, *arguments: Any, **keywords: Any) -> Any:
        if (replacement := try_rewrite(rule, *arguments, **keywords)) is not None:
            changed[runner.rule_name(rule)] = True
        return replacement

    def watched_pass(step: Any, model: Any) -> Any:
        result, name = call(step, model), _RENAMED.get(type(step).__name__, type(step).__name__)
        changed[name] = changed.get(name) or bool(result.modified)
        return result

    with (
        mock.patch.object(RewriteRule, "try_rewrite", watched_rule),
        mock.patch.object(ir.passes.PassBase, "__call__", watched_pass),
    ):
        runner.build(model, **settings)
    return {name: value for name, value in changed.items() if name not in _GROUPS}
