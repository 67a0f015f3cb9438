"""PyTorch's eager mode, `torch.compile` and the ONNX exporters. Each is given the case as PyTorch source."""

from dataclasses import replace

from backends.protocol import RUNNERS, TOOLS, Backend, Unsupported
from backends.pytorch.module import Types, translate
from backends.pytorch.refusals import EAGER, TRACING, our_range, screen_traced
from corpus.case import Case

# How the batch and instance norms reject a tensor with no channels or no samples. They promise neither.
_EMPTY_NORM = r"select\(\): index 0 out of range for tensor of size \[0\]"
_EXPORTERS = (
    r"^UnsupportedOperatorError",
    r"^TracerWarning",
    r"^UserWarning: Exporting aten::index",
    r"Unsupported: ONNX export of|ONNX export does NOT support|because it is not constant",
    r"No ONNX function found for",
    r"NotImplementedError",
)


def _with_names(case: Case, types: Types) -> str:
    inputs, outputs = list(case.graph.inputs), list(case.graph.outputs)
    if set(inputs) & set(outputs):
        raise Unsupported("the exporters cannot give an input and an output the same name")
    return translate(case, types, input_names=inputs, output_names=outputs)


_EAGER = Backend(
    name="torch-eager",
    package="torch",
    runner=RUNNERS / "run_torch_eager.py",
    translate=translate,
    refusals="|".join((*EAGER, _EMPTY_NORM)),
    family="pytorch",
    issue_template="pytorch",
    home="https://github.com/pytorch/pytorch",
)

BACKENDS = [
    _EAGER,
    replace(
        _EAGER,
        name="torch-compile",
        runner=RUNNERS / "run_torch_compile.py",
        tools=TOOLS / "torch_compile_tools.py",
        configs={"static": {"dynamic": False}, "dynamic": {"dynamic": True}},
        # Dynamo may decline with symbolic sizes what it traces with fixed ones.
        independent_configs=True,
        refusals="|".join(EAGER + TRACING),
        # The second skips a trial build for each of the processor's instruction sets at every start.
        environment={"TORCHINDUCTOR_COMPILE_THREADS": "1", "TORCHINDUCTOR_VEC_ISA_OK": "1"},
        packs=True,
        recompiles=True,
        screen=screen_traced,
        control="torch-eager",
    ),
    replace(
        _EAGER,
        name="torch-onnx",
        requirements=("onnxscript",),
        runner=RUNNERS / "run_torch_onnx.py",
        tools=TOOLS / "torch_onnx_tools.py",
        translate=_with_names,
        configs={"dynamo": {"dynamo": True}, "torchscript": {"dynamo": False}},
        independent_configs=True,
        refusals="|".join(EAGER + TRACING + _EXPORTERS),
        amend=our_range,
        rewriter=True,
        packs=True,
        screen=screen_traced,
        control="torch-eager",
    ),
]
