"""LiteRT through the converter litert-torch, with its own kernels and with XNNPACK."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from backends.protocol import Backend, Programs, Unsupported
from backends.pytorch.exporting import DECOMPOSED
from backends.pytorch.module import translate
from backends.pytorch.refusals import EAGER, TRACING, screen_traced
from backends.support import Support
from corpus.calls import Calls, ReproRequest
from corpus.case import Case
from corpus.graph import TensorType

_REFUSALS = (
    r"Lowering not found|is neither a custom op nor a flex op|failed to legalize",
    r"Only .* are currently supported|is at most \d-D",
    r"ConcretizationTypeError",  # for a size that depends on data
    r"->type != kTfLite\w+ \(|->type == kTfLite\w+ was not true",  # a kernel's check of its types
    r"'tfl\.\w+' op operand #\d+ must be tensor of",  # the converter's check of the same
    r"(?i:not (yet |currently )?(supported|implemented)|unsupported|only supports?|does(n't| not) support)",
)
_CONFIGS = {"builtin": {"xnnpack": False}, "xnnpack": {"xnnpack": True}}
_IMPORT = "from ai_edge_litert.interpreter import Interpreter, OpResolverType"
_WITHOUT_XNNPACK = """resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
plain = Interpreter(model_content=converted.model_content(), experimental_op_resolver_type=resolver)
converted.set_interpreter_builder(lambda: plain)"""


def _screen_values(case: Case, types: Mapping[str, TensorType]) -> None:
    outputs = [each.value for expected in case.expected for each in expected.values()]
    arrays = *case.inputs[0].values(), *case.graph.constants.values(), *outputs
    if not all(np.isfinite(each).all() for each in arrays):
        raise Unsupported("the kernels clamp their results to the finite numbers")


def _source(xnnpack: bool) -> str:
    lines = ["import litert_torch", "converted = litert_torch.convert(model, inputs, enable_x64=True)"]
    lines += [] if xnnpack else [_IMPORT, _WITHOUT_XNNPACK]
    return (
        "\n".join(lines)
        + """
def compiled(*inputs):
    results = converted(*(each.detach().numpy() for each in inputs))
    return list(results) if isinstance(results, tuple) else [results]"""
    )


def _calls(request: ReproRequest) -> Iterator[Calls]:
    """First with the defaults that a user has, if those fail too."""
    if len(request.case.inputs) > 1:
        return
    inputs, outputs = ", ".join(request.inputs), ", ".join(request.outputs)
    examples = f"({inputs}{',' * (len(request.inputs) == 1)})"
    convert = f"converted = litert_torch.convert(Model().eval(), {examples}, enable_x64=True)"
    run = f"{outputs} = converted({inputs})"
    offers = [request.calls("import litert_torch", convert, run)] * (
        request.settings["xnnpack"] or request.fails_everywhere
    )
    offers.append(request.calls(f"import litert_torch\n{_IMPORT}", f"{convert}\n{_WITHOUT_XNNPACK}", run))
    yield from (replace(each, gives_arrays=True) for each in offers)


BACKEND = Backend(
    name="litert",
    package="litert-torch",
    requirements=("torch", "ai-edge-litert"),
    runner=Path(__file__).with_name("runner.py"),
    tools=Path(__file__).with_name("tools.py"),
    calls=_calls,
    translate=translate,
    slow=True,
    packs=True,
    supports=Support(dynamic_sizes=False),
    configs=_CONFIGS,
    programs=Programs(source=_source, configs=_CONFIGS, control=DECOMPOSED, by_default=False),
    refusals="|".join((*EAGER, *TRACING, *_REFUSALS)),
    environment={"LITERT_TORCH_SHOW_PROGRESS": "n", "HF_HUB_DISABLE_TELEMETRY": "1"},
    screen=screen_traced,
    screen_values=_screen_values,
    control="torch-eager",
    control_settings={"xnnpack": False, "only_pytorch": True},
    issue_template="litert",
    home="https://github.com/google-ai-edge/litert-torch",
)
