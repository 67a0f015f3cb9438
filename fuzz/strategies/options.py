"""The options that limit what is generated: operators, types, opset and number of nodes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import onnx

import oracles.operators  # noqa: F401
from corpus.dtypes import DTYPES, DType, dtype_named
from corpus.errors import UserError, spelled, unknown
from corpus.schema import NEWEST_OPSET, OLDEST_OPSET
from oracles.registry import MEANINGS

MAX_NODES = 14
NODE_LIMIT = 200


@dataclass(frozen=True)
class Options:
    ops: frozenset[str]
    dtypes: tuple[DType, ...]
    opset: int | None
    max_nodes: int

    @classmethod
    def checked(
        cls,
        ops: Iterable[str] | None = None,
        exclude_ops: Iterable[str] = (),
        dtypes: Iterable[str] | None = None,
        opset: int | None = None,
        max_nodes: int = MAX_NODES,
    ) -> "Options":
        chosen = frozenset(MEANINGS if ops is None else map(_operator, words(ops)))
        excluded = frozenset(map(_operator, words(exclude_ops)))
        allowed = frozenset(DTYPES if dtypes is None else map(_dtype, words(dtypes)))
        if opset is not None and not OLDEST_OPSET <= opset <= NEWEST_OPSET:
            raise UserError(f"the opset must be from {OLDEST_OPSET} to {NEWEST_OPSET}, not {opset}")
        if not 1 <= max_nodes <= NODE_LIMIT:
            raise UserError(f"the most nodes in a graph must be from 1 to {NODE_LIMIT}, not {max_nodes}")
        return cls(chosen - excluded, tuple(each for each in DTYPES if each in allowed), opset, max_nodes)


def words(values: Iterable[str]) -> list[str]:
    """The names in one text or in several, which commas or spaces separate."""
    return re.findall(r"[^,\s]+", values if isinstance(values, str) else " ".join(map(str, values)))


def _operator(name: str) -> str:
    if op := spelled(name, MEANINGS):
        return op
    if op := spelled(name, {each.name for each in onnx.defs.get_all_schemas()}):
        raise UserError(f"{op} is not generated; docs/reference/operators.md lists the operators that are")
    raise unknown("operator", name, MEANINGS)


def _dtype(name: str) -> DType:
    dtype, names = dtype_named(name), [each.name for each in DTYPES]
    if dtype is not None and dtype in DTYPES:
        return dtype
    if dtype is not None:
        raise UserError(f"{dtype} is not generated; the dtypes are {', '.join(names)}")
    if fitting := [each for each in names if each.rstrip("0123456789") == name.lower()]:
        raise UserError(f"the dtype {name!r} needs a width: write one of {', '.join(fitting)}")
    raise unknown("dtype", name, names)
