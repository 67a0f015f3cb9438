"""PyTorch's two ONNX exporters."""

from dataclasses import replace
from pathlib import Path

from backends.compilers import torch_eager
from backends.protocol import Programs, Unsupported
from backends.pytorch import calls
from backends.pytorch.exporting import DECOMPOSED, EXPORT
from backends.pytorch.module import translate
from backends.pytorch.refusals import EAGER, TRACING, our_range, screen_traced
from corpus.case import Case
from corpus.front_ends import Types

_EXPORTERS = (
    r"^UnsupportedOperatorError",
    r"^TracerWarning",
    r"^UserWarning: Exporting aten::index",
    r"Unsupported: ONNX export of|ONNX export does NOT support|because it is not constant",
    r"No ONNX function found for",
    r"NotImplementedError",
    r"^AssertionError: .*([Nn]ot implemented for|only works on|only .* supported)",
)
# The fuzzer evaluates `onnx_model` on its own reference. Only a repro calls `compiled`.
_SOURCE = f"""import onnx.reference
{EXPORT}
onnx_model = torch.onnx.export(exported, verbose=False).model_proto
def compiled(*inputs):
    onnx.checker.check_model(onnx_model, full_check=True)
    feed = {{info.name: each.numpy() for info, each in zip(onnx_model.graph.input, inputs)}}
    return onnx.reference.ReferenceEvaluator(onnx_model).run(None, feed)"""


def _with_names(case: Case, types: Types) -> str:
    inputs, outputs = list(case.graph.inputs), list(case.graph.outputs)
    if set(inputs) & set(outputs):
        raise Unsupported("the exporters cannot give an input and an output the same name")
    return translate(case, types, input_names=inputs, output_names=outputs)


BACKEND = replace(
    torch_eager.BACKEND,
    name="torch-onnx",
    requirements=("onnxscript",),
    runner=Path(__file__).with_name("runner.py"),
    calls=calls.to_onnx,
    tools=Path(__file__).with_name("tools.py"),
    translate=_with_names,
    slow=True,
    configs={"dynamo": {"dynamo": True}, "torchscript": {"dynamo": False}},
    independent_configs=True,
    refusals="|".join(EAGER + TRACING + _EXPORTERS),
    amend=our_range,
    rewriter=True,
    packs=True,
    screen=screen_traced,
    control="torch-eager",
    programs=Programs(source=lambda: _SOURCE, configs={"dynamo": {}}, control=DECOMPOSED),
)
