import functools
import inspect
from collections.abc import Callable

import litert_torch
import numpy as np
import torch
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from torch._export import utils

# Every decomposition lists all of PyTorch's operators many times over, which is half of a conversion's time.
if hasattr(utils, "_materialize_cpp_cia_ops"):
    utils._materialize_cpp_cia_ops = functools.cache(utils._materialize_cpp_cia_ops)
LAST: dict[tuple, bytes] = {}  # both configurations run the same file


def import_model(module: torch.nn.Module, inputs: list[np.ndarray]) -> bytes:
    key = inspect.getsource(type(module).forward.__code__), *((each.shape, each.dtype) for each in inputs)
    key += tuple((each.shape, each.dtype, each.numpy().tobytes()) for each in module.buffers())
    if key not in LAST:
        LAST.clear()
        examples = tuple(map(torch.tensor, inputs))
        LAST[key] = litert_torch.convert(module.eval(), examples, enable_x64=True).model_content()
    return LAST[key]


def build(
    module: torch.nn.Module, example_inputs: list[np.ndarray], xnnpack: bool, only_pytorch: bool = False
) -> Callable:
    if only_pytorch:  # the steps that come before this compiler's own
        torch.export.export(module.eval(), tuple(map(torch.tensor, example_inputs))).run_decompositions()
        return lambda inputs: [each.numpy() for each in module(*map(torch.tensor, inputs))]
    import_model(module, example_inputs)
    resolver = OpResolverType.AUTO if xnnpack else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES

    def run(inputs: list[np.ndarray]) -> list[np.ndarray]:
        content = import_model(module, inputs)  # anew for other sizes, which the converter fixes
        interpreter = Interpreter(model_content=content, experimental_op_resolver_type=resolver)
        outputs = interpreter.get_signature_runner()(**{f"args_{i}": each for i, each in enumerate(inputs)})
        return [outputs[f"output_{index}"] for index in range(len(outputs))]

    return run
