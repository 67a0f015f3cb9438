from collections.abc import Callable

import numpy as np
import torch
from torch._inductor import aoti_compile_and_package, aoti_load_package
from torch._inductor.utils import fresh_cache


def import_model(module: torch.nn.Module, examples: tuple) -> torch.export.ExportedProgram:
    ranges = getattr(module, "ranges", {})
    dims = {name: torch.export.Dim(name, min=low, max=high) for name, (low, high) in ranges.items()}
    inputs, shapes = list(examples), []
    for index, axes in enumerate(getattr(module, "dynamic_axes", [])):
        shapes.append({axis: dims[name] for axis, name in axes.items()})
        # Export takes an example's size of 0 or 1 to be fixed, so it is shown the greatest.
        sizes = [ranges[axes[i]][1] if i in axes else n for i, n in enumerate(inputs[index].shape)]
        inputs[index] = inputs[index].new_zeros(sizes)
    return torch.export.export(module, tuple(inputs), dynamic_shapes=shapes or None)


def build(module: torch.nn.Module, example_inputs: list[np.ndarray]) -> Callable:
    exported = import_model(module.eval(), tuple(map(torch.tensor, example_inputs)))
    with fresh_cache():
        package = aoti_load_package(aoti_compile_and_package(exported))
    return lambda inputs: [each.numpy() for each in package(*map(torch.tensor, inputs))]
