"""What went wrong in one run of one case."""

import re
from dataclasses import dataclass
from functools import cached_property

from onnx import defs

from corpus.graph import Array

WRONG_RESULTS = ("value", "shape", "dtype")
# What differs between two reports of one fault: paths, names, shapes, numbers and types.
_PARTICULARS = re.compile(
    r"(/[\w.+-]+)+/|'[^'\n]*'|\"[^\"\n]*\"|\{[^{}\n]*\}|\[[^\[\]\n]*\]|<[^<>\n]*>|\([\d, ?-]*\)"
    r"|\(\w+\)|\b[xyt]_\w+"
    r"|-?[\w.]*\d[\w.]*|\b(float|double|half|long|int|short|char|unsigned|signed|bool|MLFloat)\b"
)
# ONNX Runtime wraps one cause differently when it folds a node, builds its kernel, or runs it.
# The C++ function that raised it differs between the kernels that share a check.
_PREAMBLE = re.compile(
    r"^.*(Status Message:|Exception during initialization:)(?= *\S)"
    r"|\S+\.(cc|h):\d+ [^()]*onnxruntime::[^()]*\((?:[^()]|\([^()]*\))*\)( const)?"
)
# A rewritten model whose declared types do not fit what it computes. That is a wrong result, seen early.
_MISTYPED = re.compile(r"InferenceError\](?!.* typestr: )|has inconsistent type|is declared as")


@dataclass(frozen=True, eq=False)
class Failure:
    """`kind` is value, shape, dtype, error, crash, timeout or invalid-model. `stage` is where it showed."""

    kind: str
    stage: str
    message: str
    config: str = ""
    input_set: int = 0
    output: str = ""
    actual: Array | None = None
    log: str = ""
    place: str = ""  # the line of the compiler's Python that raised the error

    @property
    def is_wrong_result(self) -> bool:
        return self.kind in WRONG_RESULTS

    @cached_property
    def signature(self) -> str:
        """The same for two failures of the same sort: the words of an error, without its particulars."""
        if self.is_wrong_result or (self.kind == "invalid-model" and _MISTYPED.search(self.message)):
            return "wrong result"
        if self.kind in ("crash", "timeout"):
            return self.kind
        text = _PREAMBLE.sub("", " ".join(self.message.splitlines()[:4]))
        words = re.findall(r"[A-Za-z_]{2,}", _PARTICULARS.sub(" ", text))
        return " ".join(word for word in words if not defs.has(word))[:400]  # without operators' names
