"""A backend for `torch.compile` that runs all of Inductor's passes, and then the graph without making code.

Nobody ships this, so a failure here counts only if it shows on plain `torch.compile` too.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch._inductor import compile_fx as inductor
from torch._inductor.virtualized import V


def _with_strides(result: Any, traced: Any) -> Any:
    """Inductor gives each output the strides that it was traced with, whatever the passes made of it."""
    if not isinstance(traced, torch.Tensor) or not all(isinstance(each, int) for each in traced.stride()):
        return result
    if result.stride() == traced.stride() or result.shape != traced.shape or 0 in traced.stride():
        return result
    return result.new_empty_strided(result.shape, traced.stride()).copy_(result)


def _without_code(graph: Any, inputs: list, is_inference: bool = False, **_: Any) -> Callable:
    inductor.view_to_reshape(graph)
    traced = [getattr(each, "meta", {}).get("val") for each in graph.graph.output_node().args[0]]
    with torch.no_grad():
        fake_mode = inductor.fake_tensor_prop(graph, inputs)
    with V.set_fake_mode(fake_mode):
        inductor._recursive_post_grad_passes(graph, is_inference=is_inference)

    def run(arguments: list) -> list:
        with torch.no_grad():
            return list(map(_with_strides, graph(*arguments), traced))

    run._boxed_call = True  # type: ignore[attr-defined]
    return run


def screen(graph: Any, inputs: list, options: dict | None = None) -> Any:
    return inductor.compile_fx(graph, inputs, inner_compile=_without_code, config_patches=options)
