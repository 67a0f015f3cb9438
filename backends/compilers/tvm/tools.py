"""TVM's Relax script, the passes that a compile can do without, and what each pass did."""

from contextlib import suppress
from types import ModuleType
from typing import Any

import tvm
import tvm_ffi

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


def imports(runner: ModuleType, model: bytes) -> bool:
    runner.import_model(model)
    return True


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


class _Watch:
    """Compiles with an instrument. `running` has the passes that have begun and not ended, innermost last."""

    def __init__(self) -> None:
        self.changed: dict[str, bool] = {}
        self.running: list[tuple[str, int]] = []

    def compile(
        self, runner: ModuleType, module: tvm.IRModule, fuse: bool, llvm: Any = None, **more: Any
    ) -> None:
        changed, running = self.changed, self.running

        @tvm.instrument.pass_instrument
        class Instrument:
            def run_before_pass(self, before: tvm.IRModule, info: Any) -> None:
                running.append((str(info.name), tvm_ffi.structural_hash(before)))

            def run_after_pass(self, after: tvm.IRModule, info: Any) -> None:
                name, before = running.pop()
                changed[name] = changed.get(name) or tvm_ffi.structural_hash(after) != before

        settings = {"disabled_pass": list(more.get("disabled", ())), "config": more.get("config")}
        with tvm.transform.PassContext(instruments=[Instrument()], **settings):
            runner.compile_module(module, fuse, llvm)


def _is_group(name: str) -> bool:
    return name == "sequential" or name.endswith("pipeline")


def fired(runner: ModuleType, model: bytes, **settings: Any) -> dict[str, bool]:
    watch = _Watch()
    watch.compile(runner, runner.import_model(model), **settings)
    return {name: value for name, value in watch.changed.items() if not _is_group(name)}


def stopped_in(runner: ModuleType, model: bytes, **settings: Any) -> str | None:
    watch, module = _Watch(), runner.import_model(model)
    with suppress(Exception):
        watch.compile(runner, module, **settings)
    return next((name for name, _ in reversed(watch.running) if not _is_group(name)), None)
