"""The options that limit what is generated: operators, types, sizes, opset and number of nodes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import onnx

import oracles.operators  # noqa: F401
from backends.protocol import Backend
from backends.support import Support
from corpus.dtypes import ALL_DTYPES, DTYPES, LOW_BIT, DType, dtype_named
from corpus.errors import UserError, spelled, unknown
from corpus.microsoft import MICROSOFT, OPERATORS
from corpus.operators import ON_SEQUENCES
from corpus.schema import NEWEST_OPSET, OLDEST_OPSET
from oracles.registry import MEANINGS

MAX_NODES = 14
NODE_LIMIT = 200
SEQUENCE = "sequence"
SIZES = ("small", "large")
#: The operators that a backend gets without asking for a domain or for sequences.
STANDARD = frozenset(MEANINGS.keys() - OPERATORS.keys() - ON_SEQUENCES)
_MIXED = 16  # if both sizes are asked for, and the backend states no share of its own


@dataclass(frozen=True)
class Options:
    """`dtypes` are the types of operands, and `low_bit` those that only hold quantized values.

    One case in `large_every` is large. None leaves that to the backend. `excluded` keeps the operators that a
    backend must not add, and `chosen` says for "ops", "dtypes" and "max_nodes" whether the user has
    given them. With `whole_layers`, a fusion that needs more than `max_nodes` may have them.
    """

    ops: frozenset[str]
    dtypes: tuple[DType, ...]
    opset: int | None
    max_nodes: int
    low_bit: tuple[DType, ...] = ()
    large_every: int | None = None
    excluded: frozenset[str] = frozenset()
    chosen: frozenset[str] = frozenset()
    whole_layers: bool = False
    opsets: frozenset[int] | None = None  # those that the backend claims

    @classmethod
    def checked(
        cls,
        ops: Iterable[str] | None = None,
        exclude_ops: Iterable[str] = (),
        dtypes: Iterable[str] | None = None,
        opset: int | None = None,
        max_nodes: int | None = None,
        sizes: Iterable[str] | None = None,
    ) -> "Options":
        named = STANDARD if ops is None else operators_called(ops)
        excluded = operators_called(exclude_ops)
        allowed = frozenset(DTYPES if dtypes is None else map(dtype_called, words(dtypes)))
        if opset is not None and not OLDEST_OPSET <= opset <= NEWEST_OPSET:
            raise UserError(f"the opset must be from {OLDEST_OPSET} to {NEWEST_OPSET}, not {opset}")
        if max_nodes is not None and not 1 <= max_nodes <= NODE_LIMIT:
            raise UserError(f"the most nodes in a graph must be from 1 to {NODE_LIMIT}, not {max_nodes}")
        if allowed and allowed.issubset(LOW_BIT):
            raise UserError(f"{min(map(str, allowed))} only holds quantized values, so add float32")
        given = {"ops": ops, "dtypes": dtypes, "max_nodes": max_nodes}
        chosen = frozenset(name for name, value in given.items() if value is not None)
        options = cls(
            named - excluded, (), opset, max_nodes or MAX_NODES, (), _large_every(sizes), excluded, chosen
        )
        return options._with_types(allowed)

    def _with_types(self, more: Iterable[DType]) -> "Options":
        allowed = {*self.dtypes, *self.low_bit, *more}
        dtypes = tuple(each for each in ALL_DTYPES if each in allowed and each not in LOW_BIT)
        return replace(self, dtypes=dtypes, low_bit=tuple(each for each in LOW_BIT if each in allowed))

    def on(self, backend: Backend, supports: Support | None = None) -> "Options":
        """With what the backend declares, wherever the user has not made the choice, and only what it claims.

        `supports` takes the place of the backend's own claims.
        """
        return self._widened(backend)._within(supports or backend.supports, backend.name)

    def _within(self, supports: Support, name: str) -> "Options":
        """What is claimed is generated even if it is not by default, unless the user has made the choice."""
        ops, types, opsets = self.ops, [*self.dtypes, *self.low_bit], supports.opsets
        if supports.operators is not None:
            claimed = frozenset(supports.operators).intersection(MEANINGS)
            ops = (claimed & ops if "ops" in self.chosen else claimed) - self.excluded
        if supports.dtypes is not None:
            own = list(map(dtype_called, supports.dtypes))
            types = [each for each in own if each in types or "dtypes" not in self.chosen]
        unclaimed = {
            "--ops": self.ops and not ops,
            "--dtypes": not types,
            "--opset": self.opset and supports.lacks(opset=self.opset),
        }
        if flag := next((flag for flag, holds in unclaimed.items() if holds), None):
            raise UserError(f"{name} claims to support nothing of what {flag} asks for")
        narrowed = replace(
            self, ops=ops, dtypes=(), low_bit=(), opsets=None if opsets is None else frozenset(opsets)
        )
        return narrowed._with_types(types)

    def _widened(self, backend: Backend) -> "Options":
        ops = self.ops
        if "ops" not in self.chosen:
            ops |= frozenset(OPERATORS if MICROSOFT in backend.domains else ())
            ops |= ON_SEQUENCES if SEQUENCE in backend.types else frozenset()
        elif MICROSOFT not in backend.domains:
            ops = ops.difference(OPERATORS)
            if self.ops and not ops:
                raise UserError(f"{backend.name} does not declare the domain of {min(self.ops)}")
        every = self.large_every
        every = backend.large_every if every is None or (every == _MIXED and backend.large_every) else every
        types = [] if "dtypes" in self.chosen else [each for each in backend.types if each != SEQUENCE]
        layers = MICROSOFT in backend.domains and "max_nodes" not in self.chosen
        options = replace(self, ops=ops - self.excluded, large_every=every, whole_layers=layers)
        return options._with_types(map(dtype_called, types))


def words(values: Iterable[str]) -> list[str]:
    """The names in one text or in several, which commas or spaces separate."""
    return re.findall(r"[^,\s]+", values if isinstance(values, str) else " ".join(map(str, values)))


def operators_named(name: str) -> frozenset[str]:
    """One operator, or all of a domain. The domain may be left off where the standard lacks the name."""
    if spelled(name, [MICROSOFT]):
        return frozenset(OPERATORS)
    found = spelled(name, MEANINGS) or spelled(f"{MICROSOFT}.{name}", OPERATORS)
    return frozenset([found] if found else ())


def operators_claimed(name: str) -> frozenset[str]:
    """As `operators_called` for one name, but it may be any operator of the standard."""
    op = spelled(name, {each.name for each in onnx.defs.get_all_schemas()})
    return frozenset([op]) if op else operators_called([name])


def operators_called(names: Iterable[str]) -> frozenset[str]:
    for name in (names := words(names)):
        if not operators_named(name):
            if op := spelled(name, {each.name for each in onnx.defs.get_all_schemas()}):
                raise UserError(
                    f"{op} is not generated; docs/reference/operators.md lists the operators that are"
                )
            raise unknown("operator", name, {*MEANINGS, *(each.rpartition(".")[2] for each in OPERATORS)})
    return frozenset().union(*map(operators_named, names))


def dtype_called(name: str) -> DType:
    names = [each.name for each in ALL_DTYPES]
    if (dtype := dtype_named(name)) is not None:
        return dtype
    if fitting := [each for each in names if each.rstrip("0123456789") == name.lower()]:
        raise UserError(f"the dtype {name!r} needs a width: write one of {', '.join(fitting)}")
    raise unknown("dtype", name, names)


def _large_every(sizes: Iterable[str] | None) -> int | None:
    asked = {spelled(each, SIZES) or each for each in words(sizes or ())}
    if strange := sorted(asked - set(SIZES)):
        raise unknown("size", strange[0], SIZES)
    return None if not asked else _MIXED if len(asked) > 1 else int("large" in asked)
