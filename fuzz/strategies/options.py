"""The options that limit what is generated: operators, types, opset and number of nodes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

import oracles.operators  # noqa: F401
from corpus.dtypes import DTYPES, DType
from corpus.errors import UserError, unknown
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
        chosen = _known("operator", MEANINGS if ops is None else ops, MEANINGS)
        excluded = _known("operator", exclude_ops, MEANINGS)
        names = [dtype.name for dtype in DTYPES]
        allowed = _known("dtype", names if dtypes is None else dtypes, names)
        if opset is not None and not OLDEST_OPSET <= opset <= NEWEST_OPSET:
            raise UserError(f"the opset must be from {OLDEST_OPSET} to {NEWEST_OPSET}, not {opset}")
        if not 1 <= max_nodes <= NODE_LIMIT:
            raise UserError(f"the most nodes in a graph must be from 1 to {NODE_LIMIT}, not {max_nodes}")
        return cls(chosen - excluded, tuple(np.dtype(n) for n in names if n in allowed), opset, max_nodes)


def _known(kind: str, names: Iterable[str], valid: Iterable[str]) -> frozenset[str]:
    chosen = frozenset(names)
    for name in sorted(chosen.difference(valid)):
        raise unknown(kind, name, valid)
    return chosen
