"""How a repro calls TVM."""

from collections.abc import Iterator

from corpus.calls import Calls, Occasion
from corpus.python_source import block, literal

_IMPORTS = "import tvm\nfrom tvm.relax.frontend.onnx import from_onnx"


def calls(occasion: Occasion) -> Iterator[Calls]:
    settings, lines, arguments = occasion.settings, ["module = from_onnx(model)"], ['target="llvm"']
    if settings.keys() - {"fuse", "llvm"}:
        return
    if settings["fuse"] or settings.get("llvm"):
        target = literal({"kind": "llvm", **(settings.get("llvm") or {})})
        host = target.replace('"native"', "tvm.target.codegen.llvm_get_system_cpu()")
        lines.append(f"target = tvm.target.Target({host})")
        arguments = ["target", *["relax_pipeline=tvm.relax.get_default_pipeline(target)"] * settings["fuse"]]
    lines.append(block("compiled = tvm.compile(", ["module", *arguments], ")"))
    call = block('vm["main"](', (f"tvm.runtime.tensor({each})" for each in occasion.inputs), ")")
    lines.append("vm = tvm.relax.VirtualMachine(compiled, tvm.cpu())")
    run = []
    if occasion.has_any("Shape Size"):  # their results may leave the machine as plain numbers
        run.append(f"{', '.join(occasion.outputs)} = {call}")
        run += [f'{y} = {y}.numpy() if hasattr({y}, "numpy") else np.array({y})' for y in occasion.outputs]
    elif len(occasion.outputs) == 1:
        run.append(f"{occasion.outputs[0]} = {call}.numpy()")
    else:
        run.append(f"{occasion.results} = (each.numpy() for each in {call})")
    yield occasion.calls(_IMPORTS, "\n".join(lines), "\n".join(run))
