"""IREE's input MLIR with the command that compiles it, and the optimizations that have a switch."""

import re
import shlex
from types import ModuleType

import onnx
from iree.compiler.ir import MLIRError
from iree.compiler.passmanager import PassManager

# What each level turns on, as flags that take `=false`. Late stages come first, as early ones feed them.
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
# That of --iree-input-type=onnx, without the refinement of shapes, which would take most of the time.
_FRONT_END = (
    "builtin.module(func.func(convert-torch-onnx-to-torch,"
    "torch-decompose-complex-ops{legal-ops=aten.flatten.using_ints,aten.unflatten.int},canonicalize),"
    "torch-to-iree)"
)


def ir(runner: ModuleType, model: bytes, level: str) -> dict[str, str]:
    command = ["iree-compile", "model.mlir", "--iree-input-type=onnx", *runner.flags(level, ())]
    return {
        "model.mlir": runner.import_model(model).get_asm(),
        "iree-compile.txt": shlex.join([*command, "-o", "model.vmfb"]) + "\n",
    }


def lacks(runner: ModuleType, model: bytes) -> str | bool:
    """Most models that fail do so in the front end, which takes a twentieth of a compile."""
    inferred = onnx.shape_inference.infer_shapes(model, data_prop=True)
    if not all(each.type.tensor_type.HasField("shape") for each in inferred.graph.value_info):
        return True
    module = runner.import_model(model)
    module.context.enable_multithreading(False)
    try:
        PassManager.parse(_FRONT_END, module.context).run(module)
    except MLIRError as error:
        return re.sub(r"\d+|<.*>", "", error.error_diagnostics[0].message.partition(":")[0])
    return False


def passes(runner: ModuleType, model: bytes, level: str) -> list[str]:
    return [*(() if level == "O0" else _OPTIMIZED), *_ALWAYS]
