import re
import sys
from collections.abc import Callable, Sequence

import iree.compiler.ir
import iree.runtime
import numpy as np
import onnx
from iree.compiler.extras import onnx_importer

FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-input-demote-f64-to-f32=false",
    "--mlir-disable-threading",
]


def import_model(model: bytes, context: iree.compiler.ir.Context | None = None) -> iree.compiler.ir.Operation:
    """The steps of iree-import-onnx."""
    proto = onnx.shape_inference.infer_shapes(onnx.load_from_string(model), data_prop=True)
    proto.graph.name = "main"
    for node in proto.graph.node:  # these names become the operations' locations
        node.name = max(node.output)
    info = onnx_importer.ModelInfo(proto)
    module = info.create_module(context).operation
    onnx_importer.NodeImporter.define_function(info.main_graph, module).import_all()
    module.verify()
    return module


def flags(level: str, disabled: Sequence[str]) -> list[str]:
    return [*FLAGS, f"--iree-opt-level={level}", *(f"--{name}=false" for name in disabled)]


def cause(dump: str) -> str:
    """The first error among the diagnostics, or else how the compiler ended."""
    found = re.search(r"(?:error|LLVM ERROR): .*|Assertion .*", dump) or re.search(r"Error code: .*", dump)
    # Of an operation that the line spells out, only the name of the ONNX operator is kept.
    line = re.sub(r': [%"](?:.*name = "(onnx\.\w+)")?.*', r" \1", found[0] if found else dump)
    return f"iree-compile failed: {line.strip()}"


def place(dump: str, module: iree.compiler.ir.Operation, marker: str) -> str:
    """The tensor that is computed on the line that `marker` first finds."""
    found = re.search(marker, dump)
    lines = module.get_asm(enable_debug_info=True, use_local_scope=True).splitlines()
    name = found and re.search(r'loc\("([^"]+)"\)$', "\n".join(lines[int(found[1]) - 1 :]), re.MULTILINE)
    return f" (at '{name[1]}')" if name else ""


def to_numpy(result: iree.runtime.DeviceArray, declared: onnx.ValueInfoProto) -> np.ndarray:
    array = np.array(result.to_host())
    dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.type.tensor_type.elem_type)
    # IREE's integers have no sign, so a result is signed, or has the sign of the input that it aliases.
    is_same = {dtype.kind, array.dtype.kind} == {"i", "u"} and dtype.itemsize == array.itemsize
    return array.view(dtype) if is_same else array


def build(
    model: bytes,
    level: str,
    disabled: Sequence[str] = (),
    more_flags: Sequence[str] = (),
    driver: str = "local-sync",
) -> Callable:
    imported = import_model(model)
    mlir = imported.get_asm()
    try:
        binary = iree.compiler.compile_str(
            mlir, input_type="onnx", extra_args=[*flags(level, disabled), *more_flags]
        )
    except iree.compiler.CompilerToolError as error:
        dump = str(error)
        print(dump, place(dump, imported, r"referenced by \S+:(\d+)"), file=sys.stderr)  # by the linker
        raise RuntimeError(cause(dump) + place(dump, imported, r"<stdin>:(\d+):\d+: error.*\n +%")) from None
    module = iree.runtime.load_vm_flatbuffer(binary, driver=driver)
    outputs = onnx.load_from_string(model).graph.output

    def run(inputs: list[np.ndarray]) -> list[np.ndarray]:
        results = module.main(*inputs)
        return list(map(to_numpy, [results] if len(outputs) == 1 else results, outputs))

    return run
