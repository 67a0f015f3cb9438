"""Layer normalizations with a skip connection or an embedding before them."""

from functools import partial

import numpy as np

from corpus.dtypes import FLOAT32, INT32
from corpus.microsoft import ms
from oracles.bounds import cast
from oracles.operators.functions import sqrt
from oracles.operators.microsoft.fused import plus_vector
from oracles.operators.normalization import moments, scaled, stashed
from oracles.operators.quantization import dequantized, per_tensor, require_pair
from oracles.operators.reductions import mean
from oracles.registry import axis_of, meaning
from oracles.value import Value, defined, require, same_type


def _normalized(
    x: Value, gamma: Value, beta: Value | None, epsilon: float, centred: bool = True, axis: int = -1
) -> tuple[Value, Value, Value]:
    """The result, the mean and the inverse deviation. The spec gives no formula for the variance."""
    work, axes = cast(x, FLOAT32), tuple(range(axis_of(axis, x.rank), x.rank))
    require(
        all(each.shape == x.shape[axes[0] :] for each in filter(None, (gamma, beta))), "gamma or beta misfits"
    )
    defined(epsilon > 0, "epsilon is not positive")
    centre, variance = moments(work, axes, stable=False)
    inverse = 1 / sqrt((variance if centred else mean(work * work, axes)) + epsilon)
    y = cast((work - centre if centred else work) * inverse, gamma.dtype)
    return (
        scaled(y, gamma, beta, centred=centred),
        centre.unless(~np.isfinite(centre.data) | (not centred)),
        inverse,
    )


@meaning("SimplifiedLayerNormalization")
def simplified(
    x: Value, scale: Value, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> list[Value]:
    defined(x.dtype == scale.dtype and stash_type == 1, "the types differ")
    y, _, inverse = _normalized(stashed(x, stash_type), scale, None, epsilon, centred=False, axis=axis)
    return [y, inverse]


def _after_skip(
    centred: bool, x: Value, skip: Value, gamma: Value, *vectors: Value | None, epsilon: float = 1e-12
) -> list[Value]:
    same_type(x, skip, gamma)
    require(x.rank in (2, 3), "the input has two or three axes")
    require(skip.shape in (x.shape, *[x.shape[1:], (1, *x.shape[1:])] * (x.rank == 3)), "the skip misfits")
    total = plus_vector(x + skip, vectors[-1])
    return [*_normalized(total, gamma, vectors[0] if centred else None, epsilon, centred), total]


meaning(ms("SkipLayerNormalization"))(partial(_after_skip, True))
meaning(ms("SkipSimplifiedLayerNormalization"))(partial(_after_skip, False))


def _rows(table: Value, ids: np.ndarray) -> Value:
    require(table.rank == 2 and ((ids >= 0) & (ids < len(table.data))).all(), "an ID is outside its table")
    return table[ids]


@meaning(ms("EmbedLayerNormalization"))
def embed(
    ids: Value,
    segment_ids: Value | None,
    words: Value,
    positions: Value,
    segments: Value | None,
    gamma: Value,
    beta: Value,
    mask: Value | None,
    position_ids: Value | None,
    epsilon: float = 1e-12,
    mask_index_type: int = 1,
    *,
    outputs: int,
) -> list[Value]:
    same_type(*filter(None, (words, positions, segments, gamma, beta)))
    require(
        ids.rank == 2 and all(e.shape == ids.shape for e in filter(None, (segment_ids, mask))), "IDs misfit"
    )
    require((segments is None) == (segment_ids is None), "segments need their IDs")
    require(
        all(e.shape[1:] == gamma.shape for e in filter(None, (words, positions, segments))), "a table misfits"
    )
    defined(mask_index_type == (outputs > 1), "mask_index_type does not agree with the outputs")
    places = np.arange(ids.shape[1])[None] if position_ids is None else position_ids.exact()
    require(places.shape in (ids.shape, (1, ids.shape[1])), "position_ids misfits")
    total = _rows(words, ids.exact()) + _rows(positions, places)
    if segments and segment_ids:
        total = total + _rows(segments, segment_ids.exact())
    # The mask index is both the number of words and the place of the first 0, so padding is on the right.
    marks = np.zeros(ids.shape, int) if mask is None else mask.exact()
    padded = np.isin(marks, (0, 1)).all(1) & (np.diff(marks) <= 0).all(1)
    lengths = Value(marks.sum(1), 0, INT32).unless(~padded | (mask is None))
    # The text leaves the segments out of the sum, and the transformer optimizer counts on them being in it.
    return [_normalized(total, gamma, beta, epsilon)[0], lengths, total.unless(segments is not None)]


@meaning(ms("QEmbedLayerNormalization"))
def quantized_embed(
    ids: Value, segment_ids: Value | None, *rest: Value | None, epsilon: float = 1e-12
) -> list[Value]:
    tables: list = []
    same_type(*filter(None, rest[:5]))
    for table, scale, zero in zip(rest[:5], rest[6:11], rest[11:]):
        require(bool(table) == bool(scale) == bool(zero), "a table has a scale and a zero point")
        if table and scale and zero:
            require_pair(scale, zero)
            table = dequantized(table, per_tensor(scale), per_tensor(zero))
        tables.append(table)
    words, positions, segments, gamma, beta = tables
    return embed(ids, segment_ids, words, positions, segments, gamma, beta, rest[5], None, epsilon, outputs=2)
