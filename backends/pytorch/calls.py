"""How a repro calls each of the compilers that take a graph as a PyTorch module."""

from collections.abc import Iterator

from backends.pytorch.module import varying
from backends.rewriter import rewriting_calls
from corpus.calls import Calls, ReproRequest
from corpus.python_source import block, literal

_EXECUTORCH = (
    "from executorch.exir import to_edge_transform_and_lower\nfrom executorch.runtime import Runtime"
)
_XNNPACK = "from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner"


def _run(request: ReproRequest, function: str) -> str:
    return f"{request.results} = {function}({', '.join(request.inputs)})"


def _examples(request: ReproRequest) -> str:
    return f"({', '.join(request.inputs)}{',' * (len(request.inputs) == 1)})"


def _export(request: ReproRequest) -> str:
    """Export takes an example's size of 0 or 1 to be fixed, so it is shown the greatest."""
    axes, ranges = varying(request.case)
    if not ranges:
        return f"exported = torch.export.export(Model().eval(), {_examples(request)})"
    dims = [
        f"{n}_dim = torch.export.Dim({literal(n)}, min={low}, max={high})"
        for n, (low, high) in ranges.items()
    ]
    examples, shapes = [], []
    for name, named, array in zip(request.inputs, axes, request.case.inputs[0].values()):
        sizes = [ranges[named[axis]][1] if axis in named else size for axis, size in enumerate(array.shape)]
        examples.append(f"{name}.new_zeros({sizes})" if named else name)
        shapes.append(f"{{{', '.join(f'{axis}: {dim}_dim' for axis, dim in named.items())}}}")
    arguments = ["Model().eval()", f"({', '.join(examples)},)", f"dynamic_shapes=[{', '.join(shapes)}]"]
    return "\n".join([*dims, block("exported = torch.export.export(", arguments, ")")])


def eager(request: ReproRequest) -> Iterator[Calls]:
    yield request.calls("import torch", "model = Model()", _run(request, "model"))


def compiled(request: ReproRequest) -> Iterator[Calls]:
    settings = request.settings
    if settings.keys() - {"dynamic", "options"}:
        return
    is_implied = len(request.case.inputs) == 1 and not settings["dynamic"]
    given = [f"{k}={literal(v)}" for k, v in settings.items() if not (k == "dynamic" and is_implied)]
    for arguments in (given, [*given, "fullgraph=True"]):
        compile = block("compiled = torch.compile(", ["Model()", *arguments], ")")
        yield request.calls("import torch", compile, _run(request, "compiled"))


def ahead_of_time(request: ReproRequest) -> Iterator[Calls]:
    lines = (
        _export(request),
        "file = torch._inductor.aoti_compile_and_package(exported)",
        "compiled = torch._inductor.aoti_load_package(file)",
    )
    yield request.calls("import torch", "\n".join(lines), _run(request, "compiled"))


def executorch(request: ReproRequest) -> Iterator[Calls]:
    delegates = bool(request.settings["xnnpack"])
    partitioner = ", partitioner=[XnnpackPartitioner()]" * delegates
    lines = (
        _export(request),
        f"lowered = to_edge_transform_and_lower(exported{partitioner})",
        "program = Runtime.get().load_program(lowered.to_executorch().buffer)",
        'method = program.load_method("forward")',
    )
    run = f"{request.results} = method.execute([{', '.join(request.inputs)}])"
    yield request.calls(f"{_XNNPACK}\n" * delegates + _EXECUTORCH, "\n".join(lines), run)


def to_onnx(request: ReproRequest) -> Iterator[Calls]:
    graph, (axes, ranges) = request.case.graph, varying(request.case)
    names = [f"input_names={literal(list(graph.inputs))}", f"output_names={literal(list(graph.outputs))}"]
    if request.settings.keys() - {"dynamo"}:
        return
    if request.settings["dynamo"]:
        export = block("optimized = torch.onnx.export(", ["exported", *names], ").model_proto")
        imports, lines = "import torch", [_export(request), export]
    else:
        dynamic = [f"dynamic_axes={literal(dict(zip(graph.inputs, axes)))}"] * bool(ranges)
        arguments = ["Model().eval()", _examples(request), "file", *names, *dynamic, "dynamo=False"]
        export = block("torch.onnx.export(", arguments, ")")
        imports = "import io\nimport torch"
        lines = ["file = io.BytesIO()", export, "optimized = onnx.load_from_string(file.getvalue())"]
    yield from rewriting_calls(request, imports, "\n".join(lines))
