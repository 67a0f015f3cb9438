"""Write a case as the source of an `nn.Module`."""

import re
from typing import Any

import backends.pytorch.operators  # noqa: F401
from backends.pytorch.expressions import tensor_literal, torch_type
from backends.pytorch.registry import FORMS
from backends.translation.writer import Translation
from corpus.case import Case
from corpus.dtypes import DType
from corpus.front_ends import Types


class _ToPyTorch(Translation):
    library, module, forms, holder = "PyTorch", "torch", FORMS, "self."

    def type_name(self, dtype: DType) -> str:
        return torch_type(dtype)

    def cast(self, code: str, dtype: DType) -> str:
        return f"{code}.to({torch_type(dtype)})"


def translate(case: Case, types: Types, **attributes: Any) -> str:
    """The class `Model`, whose `forward` takes the inputs in order and returns a tuple.

    If sizes vary between the input sets, its `dynamic_axes` names them for each input, and its `ranges` has
    the least and greatest of each. `attributes` become further attributes of the class.
    """
    (axes, ranges), code = varying(case), _ToPyTorch(case, types)
    parameters, returned = code.parameters, f"({''.join(f'{each}, ' for each in code.results)})"
    body = [*code.statements, f"return {code.tidy(returned)}"]
    buffers = [
        f"self.register_buffer({k!r}, {code.tidy(tensor_literal(v))})" for k, v in code.constants.items()
    ]
    if ranges:
        attributes = {**attributes, "dynamic_axes": axes, "ranges": ranges}
    blocks = [[f"{key} = {value!a}" for key, value in attributes.items()]]
    if buffers:
        blocks.append(["def __init__(self):", "    super().__init__()", *(f"    {x}" for x in buffers)])
    blocks.append([f"def forward({', '.join(['self', *parameters])}):", *(f"    {x}" for x in body)])
    members = "\n\n".join("\n".join(f"    {line}" for line in block) for block in blocks if block)
    imports = "import torch\n" + "import torch.nn.functional as F\n" * bool(re.search(r"\bF\.", members))
    return f"{imports}\n\nclass Model(torch.nn.Module):\n{members}\n"


def varying(case: Case) -> tuple[list[dict[int, str]], dict[str, tuple[int, int]]]:
    """Axes share a name if they did in the model, and have the same size in each input set."""
    labels: dict[Any, str] = {}
    axes: list[dict[int, str]] = []
    ranges = {}
    for name, kind in case.graph.inputs.items():
        axes.append({})
        for axis, sizes in enumerate(zip(*(feed[name].shape for feed in case.inputs))):
            if len(set(sizes)) > 1:
                key = (kind.shape and kind.shape[axis]) or (name, axis), sizes
                label = axes[-1][axis] = labels.setdefault(key, f"n{len(labels) or ''}")
                ranges[label] = min(sizes), max(sizes)
    return axes, ranges
