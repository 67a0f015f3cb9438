"""TVM's Relax script, and the passes that a compile can do without."""

from contextlib import suppress
from types import ModuleType
from typing import Any

import tvm

# All other passes are needed to lower the module. Each pass here is listed before those that it enables.
_OPTIONAL = (
    "FoldConstant",
    "FuseOps",
    "RewriteDataflowReshape",
    "StaticPlanBlockMemory",
    "KillAfterLastUse",
    "tirx.NarrowDataType",
    "tirx.CommonSubexprElim",
    "tirx.StorageRewrite",
    "tirx.RemoveNoOp",
    "tirx.UnrollLoop",
    "s_tir.CompactBufferAllocation",
    "s_tir.LoopPartition",
    "s_tir.HoistIfThenElse",
    "s_tir.RenormalizeSplitPattern",
    "s_tir.RewriteUnsafeSelect",
    "s_tir.StmtSimplify",
    "tirx.StmtSimplify",
)


def _stages(runner: ModuleType, module: tvm.IRModule, fuse: bool, llvm: Any) -> dict[str, tvm.IRModule]:
    """The module that each pass first received, up to the pass that fails, if one does."""
    stages: dict[str, tvm.IRModule] = {}

    @tvm.instrument.pass_instrument
    class Recorder:
        def run_before_pass(self, before: tvm.IRModule, info: Any) -> None:
            stages.setdefault(str(info.name), before)

    with suppress(Exception), tvm.transform.PassContext(instruments=[Recorder()]):
        runner.compile_module(module, fuse, llvm)
    return stages


def ir(runner: ModuleType, model: bytes, fuse: bool, llvm: Any = None, **_: Any) -> dict[str, str]:
    module = runner.import_model(model)
    files = {"relax.txt": module.script(show_meta=True)}
    legalized = _stages(runner, module, fuse, llvm).get("RewriteDataflowReshape")
    if legalized is not None:
        files["relax-legalized.txt"] = legalized.script()
    return files


def passes(runner: ModuleType, model: bytes, fuse: bool, llvm: Any = None, **_: Any) -> list[str]:
    stages = _stages(runner, runner.import_model(model), fuse, llvm)
    return [name for name in _OPTIONAL if name in stages]
