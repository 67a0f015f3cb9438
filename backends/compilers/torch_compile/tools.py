"""The code that Inductor writes, its switches, and what its passes did."""

import runpy
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch._inductor import config
from torch._inductor.graph import GraphLowering

# Inductor's options. `passes` adds "inductor", which turns all of it off and leaves Dynamo and AOTAutograd.
_SWITCHES = (
    "joint_graph_constant_folding split_cat_fx_passes reorder_for_locality layout_optimization "
    "inplace_buffers allow_buffer_reuse cpp.enable_tiling_heuristics cpp.enable_loop_tail_vec cpp.simdlen "
    "pattern_matcher max_fusion_size"
).split()


def ir(runner: ModuleType, module: Any, inputs: list, dynamic: bool, options: Any = None) -> dict[str, str]:
    """If the compile fails, the files from the steps before the error are still returned."""
    files: dict[str, str] = {}

    def keep_graph(graph: Any, example_inputs: list) -> Any:
        files["fx_graph.txt"] = graph.print_readable(print_output=False)
        return torch._inductor.compile(graph, example_inputs, options)

    torch.compiler.reset()
    GraphLowering.save_output_code = lambda code: files.update({"output_code.txt": code})
    try:
        with runner.fresh_cache():
            compiled = torch.compile(module, fullgraph=True, dynamic=dynamic, backend=keep_graph)
            compiled(*map(torch.tensor, inputs))
    except Exception:
        if not files:
            raise
    finally:
        GraphLowering.save_output_code = None
    return files


def passes(runner: ModuleType, module: Any, inputs: list, dynamic: bool, **_: Any) -> list[str]:
    """List only the options that this release has, since `torch.compile` rejects an unknown one."""
    known = config.get_config_copy()
    return [*(name for name in _SWITCHES if name in known), "inductor"]


@cache
def _beside(name: str) -> dict[str, Any]:
    return runpy.run_path(str(Path(__file__).with_name(name)))


def fired(runner: ModuleType, module: Any, inputs: list, dynamic: bool, options: Any = None, **_: Any) -> Any:
    """The screen runs all of these passes, and builds no code."""
    torch.compiler.reset()
    screen = _beside("screen.py")["screen"]
    compiled = torch.compile(module, fullgraph=True, dynamic=dynamic, backend=screen, options=options)
    with _beside("watch.py")["watching"]() as changed, runner.fresh_cache():
        compiled(*map(torch.tensor, inputs))
    return changed
