"""The passes of onnxsim, and which of them change a model."""

import os
import re
from collections.abc import Sequence
from typing import Any
from unittest import mock

import onnx
from onnxsim import onnxsim_cpp2py_export


def passes(runner: Any, model: bytes, **settings: Any) -> list[str]:
    """onnxsim registers its own passes during its first run, which the session's warm-up has done."""
    return [*onnxsim_cpp2py_export._list_optimizers(), *runner.STAGES]


def fired(runner: Any, model: bytes, disabled: Sequence[str] = ()) -> dict[str, bool]:
    """A pass has fired if the result is another without it.

    The profile says whose patterns did not match at all, which spares most of those runs.
    """

    def result(*more: str) -> bytes:
        return onnx.load_from_string(runner.build(model, [*disabled, *more])).graph.SerializeToString()

    start = os.fstat(2).st_size
    with mock.patch.dict(os.environ, ONNXSIM_PROFILE_PASS_PHASES="1"):
        whole = result()
    log = os.pread(2, os.fstat(2).st_size - start, start).decode(errors="replace")
    idle = re.findall(r"(?m)^(\w+?) *[\d.]+ +\d+ +[\d.]+ +0 +[\d.]+$", log)
    names = [*onnxsim_cpp2py_export._list_optimizers(), "constant_folding"]
    return {name: name not in idle and result(name) != whole for name in names}
