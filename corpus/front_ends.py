"""The ways in which a case reaches a compiler: as an ONNX model, or as source code for PyTorch or JAX."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from corpus.case import Case
from corpus.graph import TensorType
from corpus.python_source import Writer

Types = Mapping[str, TensorType]


class ReproParts(NamedTuple):
    """How a repro states the case: classes to define, statements to run, and `build`'s first arguments."""

    definitions: str
    statements: str
    arguments: list[str]


class FrontEnd(ABC):
    #: The method of the child process that turns an encoded case into `build`'s first arguments.
    loader: ClassVar[str]
    #: Whether the compiler sees the case's own operators, attributes and opset.
    reads_onnx: ClassVar[bool]
    #: Whether a repro's inputs and outputs are PyTorch's tensors.
    is_torch: ClassVar[bool] = False

    @abstractmethod
    def encode(self, case: Case, types: Callable[[], Types]) -> bytes:
        """The bytes to send to the child. `types` gives the type of every tensor, which takes some time."""

    @abstractmethod
    def repro_parts(self, case: Case, writer: Writer) -> ReproParts: ...


class OnnxModel(FrontEnd):
    loader, reads_onnx = "load_model", True

    def encode(self, case: Case, types: Callable[[], Types]) -> bytes:
        return case.model.SerializeToString()

    def repro_parts(self, case: Case, writer: Writer) -> ReproParts:
        return ReproParts("", writer.model(case.graph), ["model.SerializeToString()"])


@dataclass(frozen=True)
class PythonSource(FrontEnd):
    """`translate` writes the case as Python, or raises `Unsupported`. `subject` is what that defines."""

    translate: Callable[[Case, Types], str]
    subject: ClassVar[str]
    reads_onnx = False

    def encode(self, case: Case, types: Callable[[], Types]) -> bytes:
        return self.translate(case, types()).encode()

    def repro_parts(self, case: Case, writer: Writer) -> ReproParts:
        return ReproParts(self.encode(case, dict).decode(), "", [self.subject, "inputs"])


class TorchModule(PythonSource):
    loader, subject, is_torch = "load_module", "Model()", True


class JaxFunction(PythonSource):
    loader, subject = "load_function", "model"


def front_end_of(source: str | None) -> FrontEnd:
    """For a case that has been translated already, unless `source` is None."""
    if not source:
        return OnnxModel()
    return (JaxFunction if source.startswith("import jax\n") else TorchModule)(lambda case, types: source)
