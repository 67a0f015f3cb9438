"""How a repro calls IREE."""

from collections.abc import Iterator

from onnx import TensorProto

from corpus.calls import Calls, ReproRequest
from corpus.dtypes import is_signed, is_unsigned
from corpus.graph import Graph
from corpus.python_source import block, literal

_IMPORTS = "import iree.compiler\nimport iree.runtime\nfrom iree.compiler.extras import onnx_importer"
_IMPORT = """info = onnx_importer.ModelInfo(onnx.shape_inference.infer_shapes(model, data_prop=True))
module = info.create_module().operation
onnx_importer.NodeImporter.define_function(info.main_graph, module).import_all()
module.verify()"""
_TARGET = (
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
)


def _has_float64(graph: Graph) -> bool:
    ends = (*graph.inputs.values(), *graph.constants.values(), *graph.outputs.values())
    casts = (node.attrs.get("to") for node in graph.walk())
    return TensorProto.DOUBLE in casts or any(each.dtype == "float64" for each in ends)  # type: ignore[attr-defined]


def calls(request: ReproRequest) -> Iterator[Calls]:
    settings, graph, lines = request.settings, request.case.graph, [_IMPORT]
    if settings.keys() - {"level", "more_flags", "driver"}:
        return
    flags = [*_TARGET, *[f"--iree-opt-level={settings['level']}"] * (settings["level"] != "O0")]
    if _has_float64(graph):
        flags.append("--iree-input-demote-f64-to-f32=false")
    lines.append(block("flags = [", map(literal, [*flags, *settings.get("more_flags", ())]), "]"))
    lines.append('binary = iree.compiler.compile_str(module.get_asm(), input_type="onnx", extra_args=flags)')
    driver = literal(settings.get("driver", "local-sync"))
    call, run = (
        f"main({', '.join(request.inputs)})",
        [f"main = iree.runtime.load_vm_flatbuffer(binary, driver={driver}).main"],
    )
    if len(request.outputs) > 1:
        run.append(f"{request.results} = {call}")
    # IREE's integers have no sign, so a result is signed, or has the sign of the input that it aliases.
    widths = {each.dtype.itemsize for each in graph.inputs.values() if is_unsigned(each.dtype)}
    for name, kind in zip(request.outputs, graph.outputs.values()):
        may_differ = is_unsigned(kind.dtype) or (is_signed(kind.dtype) and kind.dtype.itemsize in widths)
        view = f".view(np.{kind.dtype})" * may_differ
        run.append(f"{name} = {name if len(request.outputs) > 1 else call}.to_host(){view}")
    yield request.calls(_IMPORTS, "\n".join(lines), "\n".join(run))
