"""Sequences. Each is made, perhaps changed, and read again, since no case takes or returns one."""

from contextlib import suppress

import numpy as np

from corpus.dtypes import INT64
from corpus.operators import ON_SEQUENCES
from fuzz.strategies.builder import Builder, Skip, Tensor, skip_if
from fuzz.strategies.operators.control import appending_loop
from fuzz.strategies.registry import strategy
from oracles.value import Value

_MAKERS = ("SplitToSequence", "SplitToSequence", "SequenceConstruct", "SequenceEmpty")
_READERS = ("SequenceAt", "SequenceAt", "ConcatFromSequence", "ConcatFromSequence", "SequenceLength")


def _items(sequence: Tensor) -> tuple[Value, ...]:
    return tuple(getattr(sequence.value, "items", ()))


def _among(g: Builder, wanted: str, ops: tuple[str, ...]) -> str:
    allowed = [op for op in ops if g.allows(op)]
    skip_if(not allowed, "no such operator is available")
    return wanted if wanted in ops else g.pick(allowed)


def _position(g: Builder, sequence: Tensor, spare: int = 0) -> Tensor:
    count = len(_items(sequence))
    skip_if(not count + spare, "the sequence is empty")
    return g.param(g.integer(-count, count - 1 + spare), g.type_among([*g.types("SequenceAt", 1), INT64]))


def _made(g: Builder, op: str, x: Tensor) -> Tensor:
    if op == "SequenceEmpty":
        return g.add(op, dtype=x.dtype)
    if op == "SequenceConstruct":
        return g.add(op, x, *(g.like(x.dtype, x.shape) for _ in range(g.below(3))))
    axis = g.axis(x.rank)
    size = x.shape[axis]
    cut = g.integer(1, size)
    split = g.maybe(cut, [cut, size - cut] if cut < size else [size])
    given = None if split is None else g.param(np.array(split))
    return g.add(op, x, given, axis=axis, keepdims=g.maybe(0, 1) if given is None else None)


@strategy(*ON_SEQUENCES, weight=1)
def sequence(g: Builder, op: str) -> None:
    x = g.operand("SplitToSequence" if g.allows("SplitToSequence") else op, rank=(1, 3), least=1)
    made = _made(g, _among(g, op, _MAKERS), x)
    if not _items(made) or op == "SequenceInsert" or g.chance(0.2):
        new = g.like(x.dtype, _items(made)[0].shape) if _items(made) else x
        with suppress(Skip), g.attempt():
            made = appending_loop(g, made, new) if g.chance(0.5) else made
        made = g.add("SequenceInsert", made, new, _position(g, made, 1) if g.chance(0.5) else None)
    if op == "SequenceErase":
        made = g.add(op, made, _position(g, made) if g.chance(0.7) else None)
    reader = _among(g, op, _READERS)
    if reader == "ConcatFromSequence":
        stacks = g.maybe(0, 1)
        skip_if(not _items(made), "the sequence is empty")
        g.add(reader, made, axis=g.axis(_items(made)[0].rank + (stacks or 0)), new_axis=stacks)
    elif reader == "SequenceAt":
        for _ in range(min(g.integer(1, 2), g.room) or 1):
            g.add(reader, made, _position(g, made))
    else:
        g.add(reader, made)
