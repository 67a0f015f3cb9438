"""IREE's input MLIR with the command that compiles it, and the optimizations that have a switch."""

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


def ir(runner: ModuleType, model: bytes, level: str) -> dict[str, str]:
    command = ["iree-compile", "model.mlir", "--iree-input-type=onnx", *runner.flags(level, ())]
    return {
        "model.mlir": runner.import_model(model).get_asm(),
        "iree-compile.txt": shlex.join([*command, "-o", "model.vmfb"]) + "\n",
    }


def lacks(runner: ModuleType, model: bytes) -> bool:
    """Whether a rank is unknown, or an ONNX operator outlasts the first lowering, which is quick."""
    inferred = onnx.shape_inference.infer_shapes(model, data_prop=True)
    if not all(each.type.tensor_type.HasField("shape") for each in inferred.graph.value_info):
        return True
    module = runner.import_model(model)
    lowering = PassManager.parse("builtin.module(func.func(convert-torch-onnx-to-torch))", module.context)
    try:
        lowering.run(module)
    except MLIRError:  # for a form that its patterns decline. An operator without any is left as it is.
        return True
    return 'torch.operator "onnx.' in module.get_asm()


def passes(runner: ModuleType, model: bytes, level: str) -> list[str]:
    return [*(() if level == "O0" else _OPTIMIZED), *_ALWAYS]
