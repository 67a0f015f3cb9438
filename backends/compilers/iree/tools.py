"""IREE's input MLIR with the command that compiles it, and the optimizations that have a switch."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import repeat
from types import ModuleType

from iree.compiler.ir import Context, MLIRError
from iree.compiler.passmanager import PassManager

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
