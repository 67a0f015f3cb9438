"""What the optimizers that take an ONNX model and return one have in common."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from backends.protocol import Backend
from corpus.calls import Calls, ReproRequest

# A rewriter can leave alone what it does not know, so it has little reason to refuse a valid model.
# The last wording comes from onnxsim's own copy of ONNX, which is older than the newest opset.
_REFUSALS = r"(?i)\A.*(not (yet )?(supported|implemented)|unsupported|Unrecognized attribute: (?!onnxsim))"
_ONNXRUNTIME, _REFERENCE = "import onnxruntime as ort", "from onnx.reference import ReferenceEvaluator"


def _declaration_checks(request: ReproRequest) -> Iterator[str]:
    """Lines that hold an output's declared shape to its real one. ONNX's checker cannot always infer that."""
    failure, outputs = request.failure, list(request.case.graph.outputs)
    if failure.kind == "invalid-model" and failure.output in outputs:
        shape = request.case.expected[failure.input_set][failure.output].value.shape
        dims = f"dims = optimized.graph.output[{outputs.index(failure.output)}].type.tensor_type.shape.dim"
        yield f"{dims}\nassert len(dims) == {len(shape)}, dims"
        for axis, size in enumerate(shape):
            yield f"{dims}\nassert dims[{axis}].dim_value in (0, {size}), dims  # 0 if it is unknown"


def rewriting_calls(
    request: ReproRequest, imports: str, rewrite: str, has_onnxruntime: bool = False
) -> Iterator[Calls]:
    """`rewrite` sets the variable `optimized`. An exporter has no ONNX model before it, and so no control."""
    failure = request.failure
    if not failure.is_wrong_result:
        yield request.calls(imports, f"{rewrite}\nonnx.checker.check_model(optimized, full_check=True)", "")
    if failure.kind == "error":
        return
    control = "" if request.is_module else "optimized = model"
    session = "session = ort.InferenceSession(optimized.SerializeToString())"
    kept = (
        "{each.name: feed[each.name] for each in session.get_inputs()}"  # since an input may be folded away
    )
    runs = [
        (_ONNXRUNTIME, f"{session}\n{request.results} = session.run(None, {request.feed})"),
        (_REFERENCE, f"{request.results} = ReferenceEvaluator(optimized).run(None, {request.feed})"),
        (_ONNXRUNTIME, f"{session}\nfeed = {request.feed}\n{request.results} = session.run(None, {kept})"),
    ]
    for evaluator, run in runs if control or failure.is_wrong_result else ():
        if has_onnxruntime or evaluator == _REFERENCE:
            yield request.calls(f"{imports}\n{evaluator}", rewrite, run, control)
    yield from (request.calls(imports, f"{rewrite}\n{each}", "") for each in _declaration_checks(request))


def _calls(package: str, rewrite: str, has_onnxruntime: bool, request: ReproRequest) -> Iterator[Calls]:
    if not request.settings:
        yield from rewriting_calls(request, f"import {package}", rewrite, has_onnxruntime)


def rewriter(folder: Path, repository: str, rewrite: str, folds_with: str, packs: bool = False) -> Backend:
    """The backend whose runner and tools are in `folder`, which has the name of its package.

    `rewrite` is the statement in which a repro turns `model` into `optimized`.
    """
    return Backend(
        name=folder.name,
        package=folder.name,
        requirements=("onnxruntime",),  # repros need it where onnx.reference fails
        runner=folder / "runner.py",
        tools=folder / "tools.py",
        calls=partial(_calls, folder.name, rewrite, folds_with == "onnxruntime"),
        rewriter=True,
        refusals=_REFUSALS,
        environment={"ORT_DISABLE_TELEMETRY": "1"} if folds_with == "onnxruntime" else {},
        folds_with=folds_with,
        packs=packs,
        home=f"https://github.com/{repository}",
    )
