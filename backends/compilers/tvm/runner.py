from collections.abc import Callable, Mapping, Sequence

import numpy as np
import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx


def import_model(model: bytes) -> tvm.IRModule:
    return from_onnx(onnx.load_from_string(model))


def compile_module(module: tvm.IRModule, fuse: bool, llvm: Mapping | None = None) -> tvm.runtime.Executable:
    """Without an mcpu, LLVM writes code for the oldest processor of the architecture."""
    host = {"mcpu": tvm.target.codegen.llvm_get_system_cpu()} if (llvm or {}).get("mcpu") == "native" else {}
    target = tvm.target.Target({"kind": "llvm", **(llvm or {}), **host})
    pipeline = relax.get_default_pipeline(target) if fuse else "default"
    return tvm.compile(module, target=target, relax_pipeline=pipeline)


def to_numpy(result: object, declared: onnx.ValueInfoProto) -> np.ndarray:
    if isinstance(result, tvm.runtime.Tensor):
        return result.numpy()
    if isinstance(result, int | float):  # a scalar leaves the VM without its type
        return np.array(result, onnx.helper.tensor_dtype_to_np_dtype(declared.type.tensor_type.elem_type))
    if isinstance(result, tvm.runtime.ShapeTuple):
        return np.array(result, np.int64)
    raise TypeError(f"an output is a {type(result).__name__}, not a tensor")


def build(
    model: bytes,
    fuse: bool,
    disabled: Sequence[str] = (),
    llvm: Mapping | None = None,
    config: Mapping | None = None,
) -> Callable:
    module = import_model(model)
    with tvm.transform.PassContext(disabled_pass=list(disabled), config=config):
        executable = compile_module(module, fuse, llvm)
    machine = relax.VirtualMachine(executable, tvm.cpu())
    outputs = onnx.load_from_string(model).graph.output

    def run(inputs: list[np.ndarray]) -> list[np.ndarray]:
        results = machine["main"](*map(tvm.runtime.tensor, inputs))
        return list(map(to_numpy, [results] if len(outputs) == 1 else results, outputs))

    return run
