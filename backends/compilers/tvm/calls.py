"""How a repro calls TVM."""

from collections.abc import Iterator

from corpus.calls import Calls, ReproRequest
from corpus.python_source import block, literal

_IMPORTS = "import tvm\nfrom tvm.relax.frontend.onnx import from_onnx"


def calls(request: ReproRequest) -> Iterator[Calls]:
    settings, lines, arguments = request.settings, ["module = from_onnx(model)"], ['target="llvm"']
    if settings.keys() - {"fuse", "llvm"}:
        return
    if settings["fuse"] or settings.get("llvm"):
        target = literal({"kind": "llvm", **(settings.get("llvm") or {})})
        host = target.replace('"native"', "tvm.target.codegen.llvm_get_system_cpu()")
        lines.append(f"target = tvm.target.Target({host})")
        arguments = ["target", *["relax_pipeline=tvm.relax.get_default_pipeline(target)"] * settings["fuse"]]
    lines.append(block("compiled = tvm.compile(", ["module", *arguments], ")"))
    call = block('vm["main"](', (f"tvm.runtime.tensor({each})" for each in request.inputs), ")")
    lines.append("vm = tvm.relax.VirtualMachine(compiled, tvm.cpu())")
    run = []
    if request.has_any("Shape Size"):  # their results may leave the machine as plain numbers
        run.append(f"{', '.join(request.outputs)} = {call}")
        run += [f'{y} = {y}.numpy() if hasattr({y}, "numpy") else np.array({y})' for y in request.outputs]
    elif len(request.outputs) == 1:
        run.append(f"{request.outputs[0]} = {call}.numpy()")
    else:
        run.append(f"{request.results} = (each.numpy() for each in {call})")
    yield request.calls(_IMPORTS, "\n".join(lines), "\n".join(run))
