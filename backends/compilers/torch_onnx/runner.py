import io
import warnings
from collections.abc import Sequence

import numpy as np
import onnx
import torch


def export(module: torch.nn.Module, examples: tuple) -> torch.export.ExportedProgram:
    ranges = getattr(module, "ranges", {})
    dims = {name: torch.export.Dim(name, min=low, max=high) for name, (low, high) in ranges.items()}
    inputs, shapes = list(examples), []
    for index, axes in enumerate(getattr(module, "dynamic_axes", [])):
        shapes.append({axis: dims[name] for axis, name in axes.items()})
        # Export takes an example's size of 0 or 1 to be fixed, so it is shown the greatest.
        sizes = [ranges[axes[i]][1] if i in axes else n for i, n in enumerate(inputs[index].shape)]
        inputs[index] = inputs[index].new_zeros(sizes)
    return torch.export.export(module, tuple(inputs), dynamic_shapes=shapes or None)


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
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.onnx.export(
            module, inputs, file, **names, dynamic_axes=axes, do_constant_folding=not disabled, dynamo=False
        )
    for each in caught:
        # The exporter's own warnings that the model holds only for these sizes, or for no negative index.
        if (axes and each.category is torch.jit.TracerWarning) or "aten::index " in str(each.message):
            raise each.category(str(each.message))
    model = onnx.load_from_string(file.getvalue())
    for output, name in zip(model.graph.output, module.output_names):
        if output.name != name:  # an output that was folded to a constant loses its name
            model.graph.node.append(onnx.helper.make_node("Identity", [output.name], [name]))
            output.name = name
    return model.SerializeToString()
