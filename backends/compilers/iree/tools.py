"""IREE's input MLIR with the command that compiles it, its switches, and what each pass did."""

import re
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from itertools import repeat
from types import ModuleType
from typing import Any

from iree.compiler.ir import Context, MLIRError
from iree.compiler.passmanager import PassManager
from iree.compiler.tools.binaries import find_tool

# The optimizations that `=false` turns off. Late stages are listed first, since early ones enable them.
_ALWAYS = (
    "iree-llvmcpu-reassociate-fp-reductions",
    "iree-dispatch-creation-fuse-multi-use",
    "iree-dispatch-creation-element-wise-fuse-multi-reduction",
    "iree-dispatch-creation-enable-aggressive-reshape-movement",
    "iree-global-opt-propagate-transposes",
    "iree-opt-const-eval",
    "iree-opt-const-expr-hoisting",
)
_OPTIMIZED = (
    "iree-dispatch-creation-enable-aggressive-fusion",
    "iree-opt-aggressively-propagate-transposes",
    "iree-opt-generalize-matmul",
    "iree-opt-outer-dim-concat",
    "iree-opt-strip-assertions",
)
# The pipeline of --iree-input-type=onnx, without shape refinement, which would take most of the time.
_FRONT_END = (
    "builtin.module(func.func(convert-torch-onnx-to-torch,"
    "torch-decompose-complex-ops{legal-ops=aten.flatten.using_ints,aten.unflatten.int},canonicalize),"
    "torch-to-iree)"
)


def ir(
    runner: ModuleType, model: bytes, level: str, more_flags: Sequence[str] = (), **_: str
) -> dict[str, str]:
    command = ["iree-compile", "model.mlir", "--iree-input-type=onnx", *runner.flags(level, ()), *more_flags]
    return {
        "model.mlir": runner.import_model(model).get_asm(),
        "iree-compile.txt": shlex.join([*command, "-o", "model.vmfb"]) + "\n",
    }


def _front_ends() -> Iterator[tuple[Context, PassManager]]:
    """Reuse a pipeline, which is slow to set up. Renew it now and then, as a context never frees memory."""
    while True:
        context = Context()
        context.enable_multithreading(False)
        yield from repeat((context, PassManager.parse(_FRONT_END, context)), 500)


_FRONT_ENDS = _front_ends()


def lacks(runner: ModuleType, model: bytes) -> str | bool:
    """Most models that fail do so in the front end, which takes a small part of a compile."""
    context, front_end = next(_FRONT_ENDS)
    module = runner.import_model(model, context)
    try:
        front_end.run(module)
    except MLIRError as error:
        return re.sub(r"\d+|<.*>", "", error.error_diagnostics[0].message.partition(":")[0])
    return False


def passes(runner: ModuleType, model: bytes, level: str, **_: object) -> list[str]:
    return [*(() if level == "O0" else _OPTIMIZED), *_ALWAYS]


def _instrumented(runner: ModuleType, model: bytes, settings: dict, *flags: str) -> tuple[int, str]:
    """The exit status of iree-compile with MLIR's own instruments, and what those printed."""
    own = [*runner.flags(settings["level"], settings.get("disabled", ())), *settings.get("more_flags", ())]
    short = ["--mlir-elide-elementsattrs-if-larger=1", "--mlir-print-skip-regions"]
    command = [find_tool("iree-compile"), "-", "--iree-input-type=onnx", *own, *short, *flags]
    done = subprocess.run(command, input=runner.import_model(model).get_asm().encode(), capture_output=True)
    return done.returncode, done.stderr.decode(errors="replace")


def fired(runner: ModuleType, model: bytes, **settings: Any) -> dict[str, bool] | None:
    flags = "--mlir-print-ir-before-all", "--mlir-print-ir-after-all", "--mlir-print-ir-after-change"
    status, log = _instrumented(runner, model, settings, *flags)
    changed = set(re.findall(r"IR Dump After (?:\S+::)?(\w+)", log))
    return (
        None
        if status
        else {name: name in changed for name in re.findall(r"IR Dump Before (?:\S+::)?(\w+)", log)}
    )


def stopped_in(runner: ModuleType, model: bytes, **settings: Any) -> str | None:
    """The first pass that reports a failure, or else the one that was running when the compiler died."""
    flags = "--mlir-print-ir-before-all", "--mlir-print-ir-after-failure"
    status, log = _instrumented(runner, model, settings, *flags)
    failed = re.findall(r"IR Dump After (?:\S+::)?(\w+) Failed", log)
    return (
        next(iter(failed or re.findall(r"IR Dump Before (?:\S+::)?(\w+)", log)[-1:]), None)
        if status
        else None
    )
