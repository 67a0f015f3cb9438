"""Find the cause of an error under the layers that PyTorch wraps it in."""

import re
import traceback
from typing import Any

# These only pass on a call, or raise an error for their caller.
_GO_BETWEENS = re.compile(r"/(torch/(__init__|_ops|_dynamo/exc|utils/_stats|_library/\w+)|sympy/.*)\.py$")


def _inner(error: BaseException) -> BaseException | None:
    """Dynamo raises a TorchRuntimeError while it handles the error of an operator on fake tensors."""
    if type(error).__name__ == "CppCompileError":  # its cause has only the command, and not the diagnostics
        return None
    handled = error.__context__ if type(error).__name__ == "TorchRuntimeError" else None
    return getattr(error, "inner_exception", None) or error.__cause__ or handled


def described(error: BaseException, stage: str) -> dict[str, Any]:
    """The fields of a failure. `log` has the words of the outer layers too."""
    layers = [error]
    while (inner := _inner(layers[-1])) and len(layers) < 8:
        layers.append(inner)
    root, text = layers[-1], str(layers[-1]).partition("Set TORCHDYNAMO_VERBOSE")[0].strip()
    if found := re.search(r"(?m)^\S+:\d+:\d+: (error: .*)", text):  # from the C++ compiler
        text = found[1]
    frames = [each for each in traceback.extract_tb(root.__traceback__) if "site-packages/" in each.filename]
    frames = [each for each in frames if not _GO_BETWEENS.search(each.filename)]
    places = [f"{e.filename.rpartition('site-packages/')[2]}:{e.lineno}, in {e.name}" for e in frames[-8:]]
    outer = [f"{type(each).__name__}: {str(each)[:600]}" for each in layers[:-1]]
    compiling = any(type(each).__module__.startswith(("torch._dynamo", "torch._inductor")) for each in layers)
    return {
        "kind": "error",
        "stage": "compile" if compiling and stage == "run" else stage,
        "message": f"{type(root).__name__}: {text[:3000]}",
        "place": places[-1] if places else "",
        "log": "\n".join([*outer, *places]),
    }
