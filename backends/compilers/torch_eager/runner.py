from collections.abc import Callable

import numpy as np
import torch


def build(module: torch.nn.Module, example_inputs: list[np.ndarray]) -> Callable:
    return lambda inputs: [each.numpy() for each in module(*map(torch.tensor, inputs))]
