from collections.abc import Callable

import numpy as np
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import ExecutorchProgramManager, to_edge_transform_and_lower
from executorch.extension.pybindings.portable_lib import _unsafe_reset_threadpool
from executorch.runtime import Runtime

_unsafe_reset_threadpool(1)


def tensor(array: np.ndarray) -> torch.Tensor:
    """With the usual strides, which NumPy does not give an empty array."""
    return torch.tensor(array).clone(memory_format=torch.contiguous_format)


def import_model(module: torch.nn.Module, example_inputs: list[np.ndarray]) -> torch.export.ExportedProgram:
    ranges = getattr(module, "ranges", {})
    dims = {name: torch.export.Dim(name, min=low, max=high) for name, (low, high) in ranges.items()}
    inputs, shapes = list(map(tensor, example_inputs)), []
    for index, axes in enumerate(getattr(module, "dynamic_axes", [])):
        shapes.append({axis: dims[name] for axis, name in axes.items()})
        # Export takes an example's size of 0 or 1 to be fixed, so it is shown the greatest.
        sizes = [ranges[axes[i]][1] if i in axes else n for i, n in enumerate(inputs[index].shape)]
        inputs[index] = inputs[index].new_zeros(sizes)
    return torch.export.export(module.eval(), tuple(inputs), dynamic_shapes=shapes or None)


def lower(exported: torch.export.ExportedProgram, xnnpack: bool) -> ExecutorchProgramManager:
    partitioners = [XnnpackPartitioner()] if xnnpack else []
    return to_edge_transform_and_lower(exported, partitioner=partitioners).to_executorch()


def build(
    module: torch.nn.Module, example_inputs: list[np.ndarray], xnnpack: bool, only_pytorch: bool = False
) -> Callable:
    if only_pytorch:  # the steps that come before this compiler's own
        import_model(module, example_inputs).run_decompositions()
        return lambda inputs: [each.numpy() for each in module(*map(torch.tensor, inputs))]
    program = Runtime.get().load_program(lower(import_model(module, example_inputs), xnnpack).buffer)
    method = program.load_method("forward")

    # The default argument keeps the program alive, and with it the memory that the method points into.
    def run(inputs: list[np.ndarray], program: object = program) -> list[np.ndarray]:
        tensors = [tensor(each) for each in inputs]
        return [torch.as_tensor(each).numpy().copy() for each in method.execute(tensors)]

    return run
