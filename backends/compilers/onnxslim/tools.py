"""The passes of onnxslim, and which of them change a model.

Each function imports for itself, so that a release which keeps a name elsewhere loses only that tool.
"""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any
from unittest import mock


def passes(runner: Any, model: bytes, **settings: Any) -> list[str]:
    from onnxslim.core.optimization import OptimizationSettings
    from onnxslim.core.pattern.registry import get_fusion_patterns

    return [*get_fusion_patterns(), *OptimizationSettings.keys(), "shape_inference"]


def _wiring(graph: Any) -> list[Any]:
    return [
        (node.op, [(type(each), each.name) for each in (*node.inputs, *node.outputs)]) for node in graph.nodes
    ]


def fired(runner: Any, model: bytes, **settings: Any) -> dict[str, bool]:
    """A pass or a pattern has fired if it rewired the graph, or returned the nodes to do so with."""
    from onnxslim.core import optimization
    from onnxslim.core.pattern.registry import get_fusion_patterns

    changed: dict[str, bool] = {}
    graphs: list[Any] = []  # those that the running passes were given

    def watched(name: str, function: Callable, is_pass: bool) -> Callable:
        changed[name] = False

        def call(*arguments: Any, **keywords: Any) -> Any:
            graphs.append(arguments[0] if is_pass else graphs[-1])
            before, result = _wiring(graphs[-1]), function(*arguments, **keywords)
            changed[name] |= _wiring(graphs.pop()) != before or bool(not is_pass and result)
            return result

        return call

    whole = ("graph_fusion", "dead_node_elimination", "subexpression_elimination")
    places = [(name, optimization, name) for name in whole]
    places += [
        ("weight_tying", optimization, "tie_weights"),
        ("constant_folding", optimization.Graph, "fold_constants"),
    ]
    places += [
        (name, each, "rewrite") for name, matchers in get_fusion_patterns().items() for each in matchers
    ]
    with ExitStack() as stack:
        for name, owner, attribute in places:
            function = watched(name, getattr(owner, attribute), attribute != "rewrite")
            stack.enter_context(mock.patch.object(owner, attribute, function))
        runner.build(model, **settings)
    return changed
