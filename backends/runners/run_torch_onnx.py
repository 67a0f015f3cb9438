import io
import warnings
from collections.abc import Sequence

import numpy as np
import torch


def export(module: torch.nn.Module, inputs: tuple) -> torch.export.ExportedProgram:
    ranges = getattr(module, "ranges", {})
    dims = {name: torch.export.Dim(name, min=low, max=high) for name, (low, high) in ranges.items()}
    shapes = [
        {axis: dims[name] for axis, name in axes.items()} for axes in getattr(module, "dynamic_axes", [])
    ]
    return torch.export.export(module, inputs, dynamic_shapes=shapes or None)


def build(
    module: torch.nn.Module, example_inputs: list[np.ndarray], dynamo: bool, disabled: Sequence[str] = ()
) -> bytes:
    module, inputs = module.eval(), tuple(map(torch.tensor, example_inputs))
    names = {"input_names": module.input_names, "output_names": module.output_names}
    if dynamo:
        # Given the module itself, the exporter would narrow a range of sizes that it cannot keep.
        program = torch.onnx.export(export(module, inputs), **names, optimize=not disabled, verbose=False)
        return program.model_proto.SerializeToString()
    axes = dict(zip(module.input_names, getattr(module, "dynamic_axes", [])))
    file = io.BytesIO()
    with warnings.catch_warnings():
        if axes:  # with this warning the tracer says that the model holds only for the example's sizes
            warnings.simplefilter("error", torch.jit.TracerWarning)
        torch.onnx.export(
            module, inputs, file, **names, dynamic_axes=axes, do_constant_folding=not disabled, dynamo=False
        )
    return file.getvalue()
