"""The exported program, the instructions that ExecuTorch makes of it, and the kernels that it lacks."""

import io
import re
from contextlib import suppress
from types import ModuleType
from typing import Any

import torch
from executorch.exir.print_program import print_program
from executorch.runtime import Runtime
from torch.utils._python_dispatch import TorchDispatchMode

_DECOMPOSITIONS = torch.export.default_decompositions().materialize()
_REGISTERED = Runtime.get().operator_registry.operator_names
_KERNELS = {re.sub(r"^aten::|(_copy)?\..*", "", name) for name in _REGISTERED}
# Operators that eager mode calls, but that need no kernel because lowering removes or rewrites them.
_LOWERED = set(
    "_local_scalar_dense add_ copy_ detach lift_fresh linalg_vector_norm mT native_batch_norm real reshape "
    "squeeze_ tensor_split to unfold upsample_bicubic2d upsample_bilinear2d upsample_trilinear3d".split()
)


class _Foresight(TorchDispatchMode):
    """Decomposes an eager run into Core ATen operators, and notes those that ExecuTorch cannot run."""

    def __init__(self) -> None:
        super().__init__()
        self.lacking, self.risky = "", False

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if op in _DECOMPOSITIONS:
            with self:
                result = _DECOMPOSITIONS[op](*args, **(kwargs or {}))
            if result is not NotImplemented:
                return result
        name, result = op.overloadpacket.__name__, op(*args, **(kwargs or {}))
        core = torch.Tag.core in op.tags or torch.Tag.view_copy in op.tags
        has_kernel = name in _LOWERED or (core and name.removesuffix("_copy") in _KERNELS)
        crops = name == "constant_pad_nd" and min(args[1], default=0) < 0
        if not has_kernel or crops or (name == "convolution" and args[0].dim() > 4):
            self.lacking = self.lacking or str(op)
        self.risky |= name == "nonzero" or (name == "index" and args[1][-1].dtype == torch.bool)
        return result


def lacks(runner: ModuleType, module: Any, inputs: list) -> str | bool:
    """Name an operator without a kernel. A data-dependent size gives True, as it often stops the export."""
    with _Foresight() as foresight:
        module(*map(runner.tensor, inputs))
    return foresight.lacking or foresight.risky


def ir(runner: ModuleType, module: Any, inputs: list, xnnpack: bool) -> dict[str, str]:
    """If the lowering fails, the files from the steps before the error are still returned."""
    files = {}
    with suppress(Exception):
        exported = runner.import_model(module, inputs)
        files["exported_program.txt"] = str(exported)
        text = io.StringIO()
        print_program(runner.lower(exported, xnnpack).executorch_program, out=text)
        files["instructions.txt"] = re.sub(r"\x1b\[[0-9;]*m", "", text.getvalue())
    return files
