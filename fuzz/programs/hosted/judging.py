"""Compile one program, and hold what comes out to eager mode."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch._dynamo.utils import counters

from .driver import driver
from .errors import described
from .examples import Example
from .observing import observe, observed
from .oracle import Mismatch, Reference
from .undefined import Undefined

Reply = dict[str, Any]


class Trial:
    """One program, ready to be compiled once. `how` has the compiler's `source` and its settings."""

    def __init__(self, text: str, given: Example, how: Mapping[str, Any]) -> None:
        self.given, self.reference = given, Reference(given, how["effects"])
        self._how = {**how, "reads_mode": "training" in text or not how["effects"], "backward": True}
        self._seeded = "manual_seed" in text or not ("rand" in text or given.module.state_dict())

    def run(self) -> Reply:
        """The reply has a `failure`, or says why the program is `open`, or holds an ONNX model."""
        given, how = self.given, self._how
        names = {"torch": torch, "model": given.module, "inputs": given.first, "shapes": given.shapes}
        torch.compiler.reset()
        counters.clear()
        try:
            with torch.set_grad_enabled(how["effects"] and given.differentiates):
                exec(how["source"], names)
        except Exception as error:
            exporting = "exported = " in how["source"] and "exported" not in names
            return self._error(error, "import" if exporting else "compile", 0)
        if model := names.get("onnx_model"):
            tensors = [each for inputs in given.inputs for each in inputs if isinstance(each, torch.Tensor)]
            arrays = [np.frombuffer(model.SerializeToString(), np.uint8)]
            return {"calls": len(given.calls), "arrays": arrays + [each.detach().numpy() for each in tensors]}
        with names.get("watch", nullcontext({})) as passes:
            return {**self.compare(names["compiled"]), "passes": passes}

    def evaluated(self, arrays: Sequence[np.ndarray]) -> Reply:
        """Take the outputs of every call of the ONNX model."""
        count = len(arrays) // len(self.given.calls)
        calls = (arrays[index * count : (index + 1) * count] for index in range(len(self.given.calls)))
        return self.compare(lambda *inputs: list(next(calls)))

    def compare(self, compiled: Callable) -> Reply:
        effects = self._how["effects"]
        for index, right in enumerate(self.reference.calls):
            returned: list[Any] = []

            def call(*inputs: Any, count: int = len(right.outputs), returned: list = returned) -> Any:
                returned.append(result := compiled(*inputs))
                # An exported program returns the inputs that it changed before its own outputs.
                return result if effects else [each for _, each in observed(result)][-count:]

            try:
                actual = observe(call, self.given, index, effects)
            except Exception as error:
                self._how["backward"] = bool(returned or index)
                return self._error(error, "run", index)
            try:
                if wrong := self.reference.mismatch(index, actual):
                    return self._wrong(wrong, index)
            except Undefined as error:
                return {"open": str(error)}
        return {"decided": self.reference.decided(), "graphs": counters["stats"]["unique_graphs"]}

    def _error(self, error: Exception, stage: str, call: int) -> Reply:
        failure = {**described(error, stage), "input_set": call}
        return {"failure": failure, "driver": self.driver(call)}

    def driver(self, call: int, wrong: Mismatch | None = None) -> str:
        return driver(self.given, self._how, self._seeded, call, wrong)

    def _wrong(self, wrong: Mismatch, call: int) -> Reply:
        message, name = wrong.message, wrong.expected.name if wrong.expected else ""
        if wrong.aspect == "value" and wrong.expected and wrong.actual and wrong.expected.value.numel() <= 48:
            message += f"\n\neager:\n{wrong.expected.value!s}\ncompiled:\n{wrong.actual.value!s}"
        failure = {"kind": wrong.kind, "stage": "run", "message": message, "input_set": call, "output": name}
        return {"failure": failure, "driver": self.driver(call, wrong)}
