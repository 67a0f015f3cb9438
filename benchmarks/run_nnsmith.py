"""NNSmith's own `nnsmith.fuzz`, with two shims for today's libraries. It runs in NNSmith's environment.

For each model that reaches ONNX Runtime, `cases.txt` gets its nodes and the CPU seconds spent there so far.
"""

import resource
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import onnx
import onnxruntime
import torch
from nnsmith.cli.fuzz import FuzzingLoop, main

inside = 0.0


def timed(function: Callable) -> Callable:
    def wrapped(*arguments: Any, **keywords: Any) -> Any:
        global inside
        began = time.process_time()
        try:
            return function(*arguments, **keywords)
        finally:
            inside += time.process_time() - began

    return wrapped


def counted(loop: FuzzingLoop, case: Any, validate: Callable = FuzzingLoop.validate_and_report) -> bool:
    nodes = sum(node.op_type != "Constant" for node in case.model.native_model.graph.node)
    with open("cases.txt", "a") as file:
        print(nodes, inside, time.time(), file=file)
    return bool(validate(loop, case))


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))  # some of its models take several GB
    onnx._serialize = lambda model: model.SerializeToString()
    torch.onnx.export = partial(torch.onnx.export, dynamo=False)
    session = onnxruntime.InferenceSession
    session.__init__, session.run = timed(session.__init__), timed(session.run)
    FuzzingLoop.validate_and_report = counted
    main()
