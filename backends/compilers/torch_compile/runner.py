from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch._inductor.utils import fresh_cache


def build(
    module: torch.nn.Module,
    example_inputs: list[np.ndarray],
    dynamic: bool,
    disabled: Sequence[str] = (),
    options: dict | None = None,
) -> Callable:
    torch.compiler.reset()
    if "inductor" in disabled:
        compiled = torch.compile(module, fullgraph=True, dynamic=dynamic, backend="aot_eager")
    else:
        off = {"max_fusion_size": 0, "cpp.simdlen": 1}
        options = {**(options or {}), **{name: off.get(name, False) for name in disabled}}
        compiled = torch.compile(module, fullgraph=True, dynamic=dynamic, options=options)

    def run(inputs: list[np.ndarray]) -> list[np.ndarray]:
        with fresh_cache():
            return [each.numpy() for each in compiled(*map(torch.tensor, inputs))]

    run(example_inputs)  # the first call compiles
    return run
