"""Two backends for `torch.compile` that run Inductor's passes, and then the graph as it is.

`screen` stops after the passes. `dry_run` also lowers the graph and writes its C++, but does not build that.
Nobody ships these, so a failure here counts only if it shows on plain `torch.compile` too.
"""

from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import mock

import torch
from torch._dynamo import guards
from torch._inductor import compile_fx as inductor
from torch._inductor.async_compile import AsyncCompile
from torch._inductor.virtualized import V

# Dynamo times its guards for a log, and first flushes the processor's caches. That is a sixth of a screening.
guards.profile_guard_manager = lambda *_: 0.0


def _with_strides(result: Any, traced: Any) -> Any:
    """Inductor gives each output the strides that it was traced with, whatever the passes made of it."""
    if not isinstance(traced, torch.Tensor) or not all(isinstance(each, int) for each in traced.stride()):
        return result
    if result.stride() == traced.stride() or result.shape != traced.shape or 0 in traced.stride():
        return result
    return result.new_empty_strided(result.shape, traced.stride()).copy_(result)


def _passes(graph: Any, inputs: list, is_inference: bool = False, **_: Any) -> None:
    inductor.view_to_reshape(graph)
    with torch.no_grad():
        fake_mode = inductor.fake_tensor_prop(graph, inputs)
    with V.set_fake_mode(fake_mode):
        inductor._recursive_post_grad_passes(graph, is_inference=is_inference)


def _all_but_building(graph: Any, inputs: list, **settings: Any) -> None:
    with mock.patch.object(AsyncCompile, "cpp_pybinding"):
        inductor.compile_fx_inner(graph, inputs, **settings)


def _interpreted(change: Callable, graph: Any, inputs: list, **settings: Any) -> Callable:
    traced = [getattr(each, "meta", {}).get("val") for each in graph.graph.output_node().args[0]]
    change(graph, inputs, **settings)

    def run(arguments: list) -> list:
        with torch.no_grad():
            return list(map(_with_strides, graph(*arguments), traced))

    run._boxed_call = True  # type: ignore[attr-defined]
    return run


def _backend(change: Callable, graph: Any, inputs: list, options: dict | None = None) -> Any:
    return inductor.compile_fx(graph, inputs, partial(_interpreted, change), config_patches=options)


screen, dry_run = partial(_backend, _passes), partial(_backend, _all_but_building)
