"""What went wrong in one run of one case."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from onnx import defs

from corpus.graph import Array

WRONG = "wrong result"  # the signature of a wrong value, shape or type
# The child process says this, most often of None. A runner may name the type.
_NO_TENSOR = re.compile(r"an output is (a \w+, )?not a tensor$")
# Only a program can be wrong in these further ways. A wrong value in an input or a buffer is a mutation.
ALIASING, STRIDES, GRADIENT = "wrong aliasing", "wrong strides", "wrong gradient"
_OF_PROGRAMS = {"mutation": WRONG, "alias": ALIASING, "stride": STRIDES, "gradient": GRADIENT}
# The signatures that say nothing of a cause.
WORDLESS = tuple(dict.fromkeys((WRONG, "crash", "timeout", *_OF_PROGRAMS.values())))
# What differs between two reports of one fault: paths, names, shapes, numbers and types.
_PARTICULARS = re.compile(
    r"(/[\w.+-]+)+/|'[^'\n]*'|\"[^\"\n]*\"|\{[^{}\n]*\}|\[[^\[\]\n]*\]|<[^<>\n]*>|\([\d, ?-]*\)"
    r"|\(\w+\)|\b[xyt]_\w+"
    r"|-?[\w.]*\d[\w.]*|\b(float|double|half|long|int|short|char|unsigned|signed|bool|MLFloat)\b"
)
# A rewritten model whose declared types do not fit what it computes. That is a wrong result, seen early.
_MISTYPED = re.compile(r"InferenceError\](?!.* typestr: )|has inconsistent type|is declared as")


def sort_of(signature: str) -> str:
    return signature if signature in WORDLESS else "error"


@dataclass(frozen=True, eq=False)
class Failure:
    """`stage` is where it showed. `kind` is value, shape, dtype, error, crash, timeout or invalid-model.

    For a program it may also be mutation, alias, stride or gradient.
    """

    kind: str
    stage: str
    message: str
    config: str = ""
    input_set: int = 0
    output: str = ""
    actual: Array | None = None
    log: str = ""
    place: str = ""  # the line of the compiler's Python that raised the error
    cause: str = ""  # the start of the message, without what the backend declares as noise

    @property
    def is_wrong_result(self) -> bool:
        return self.kind in ("value", "shape", "dtype", *_OF_PROGRAMS)

    def without(self, noise: str | None) -> Self:
        """With its `cause` filled in."""
        start = " ".join(self.message.splitlines()[:4])
        return replace(self, cause=re.sub(noise, "", start) if noise else start)

    @property
    def sort(self) -> str:
        """What stays the same between releases, which may reword an error."""
        return sort_of(self.signature)

    @property
    def lacks_a_tensor(self) -> bool:
        return bool(_NO_TENSOR.search(self.message))

    @cached_property
    def signature(self) -> str:
        """The same for two failures of the same sort: the words of an error, without its particulars."""
        if self.is_wrong_result or (self.kind == "invalid-model" and _MISTYPED.search(self.message)):
            return _OF_PROGRAMS.get(self.kind, WRONG)
        if self.kind in ("crash", "timeout"):
            return self.kind
        text = self.cause or self.without(None).cause
        words = re.findall(r"[A-Za-z_]{2,}", _PARTICULARS.sub(" ", text))
        return " ".join(word for word in words if not defs.has(word))[:400]  # without operators' names
