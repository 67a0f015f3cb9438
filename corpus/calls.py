"""The lines in which a repro calls a compiler, and what an adapter is told so that it can write them."""

import keyword
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from corpus.case import Case
from corpus.dtypes import BFLOAT16
from corpus.failure import Failure
from corpus.python_source import block, literal

# The other names in a repro. A tensor that has one of them gets a numbered variable.
_TAKEN = frozenset(
    "binary compiled core ctypes cv2 dims each expected exported faulthandler feed file flags info io iree "
    "large converted folder plain resolver interpreter jax jnp lax litert_torch net subprocess tempfile "
    "lowered main method ml_dtypes model module np onnx optimized options ort os ov print program range self "
    "session sys target torch tvm unittest vm".split()
)


@dataclass(frozen=True)
class Calls:
    """`compile` finds the variable `model`. `run` finds the variables `inputs`, and sets `outputs`.

    For a rewriter, `control` stands in for `compile` and leaves the model as it is. The script must then
    pass, or else the fault would be that of whatever `run` evaluates the model with.
    """

    imports: str
    compile: str
    run: str
    inputs: list[str]
    outputs: list[str]
    control: str = ""
    #: Whether the model's constants must be stored as raw bytes, as they were in the case.
    raw_constants: bool = False
    #: Whether the outputs are NumPy's arrays although the inputs are PyTorch's tensors.
    gives_arrays: bool = False
    #: Whether the input set that fails does so without those before it.
    skips_earlier_sets: bool = False


def _variables(names: Iterable[str], stem: str, others: Iterable[str] = ()) -> list[str]:
    names, taken = list(names), _TAKEN.union(others)
    is_plain = all(re.fullmatch(r"[a-z][a-z0-9_]*", each) and not keyword.iskeyword(each) for each in names)
    if is_plain and taken.isdisjoint(names):
        return names
    return [f"{stem}{index}" for index in range(len(names))]


@dataclass(frozen=True)
class ReproRequest:
    """What an adapter is told of a failure, so that it can write the calls of its repro.

    `settings` are those of the configuration that failed. `fails_everywhere` says that the others fail too.

    If `is_module`, the repro has the case as Python: PyTorch's class `Model` with its tensors as the inputs,
    or JAX's function `model`.
    """

    case: Case
    failure: Failure
    settings: Mapping[str, Any]
    fails_everywhere: bool
    is_module: bool

    @cached_property
    def inputs(self) -> list[str]:
        return _variables(self.case.graph.inputs, "input")

    @cached_property
    def outputs(self) -> list[str]:
        return _variables(self.case.graph.outputs, "output", self.inputs)

    @property
    def feed(self) -> str:
        """The source of a dictionary of the inputs, as NumPy arrays."""
        names, suffix = self.case.graph.inputs, ".numpy()" * self.is_module
        return block("{", (f"{literal(name)}: {each}{suffix}" for name, each in zip(names, self.inputs)), "}")

    @property
    def results(self) -> str:
        """The left side of an assignment from a list of the outputs."""
        return ", ".join(self.outputs) if len(self.outputs) > 1 else f"[{self.outputs[0]}]"

    @property
    def in_bfloat16(self) -> set[str]:
        """The variables of that type, which few compilers take or give as NumPy's arrays."""
        kinds = (*self.case.graph.inputs.values(), *self.case.graph.outputs.values())
        return {name for name, kind in zip(self.inputs + self.outputs, kinds) if kind.dtype == BFLOAT16}

    def has_any(self, operators: str) -> bool:
        return any(node.op in operators.split() for node in self.case.graph.walk())

    def calls(self, imports: str, compile: str, run: str, control: str = "") -> Calls:
        return Calls(imports, compile, run, self.inputs, self.outputs, control)
