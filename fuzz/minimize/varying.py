"""Variations of a candidate that are no simpler, but may be valid or show a failure where it did not."""

from dataclasses import replace
from functools import partial

import numpy as np

from corpus.dtypes import is_float, is_unsigned
from corpus.graph import Array, Node
from corpus.operators import names_axes
from fuzz.graphs.cut import Draft
from fuzz.graphs.editing import Knob, data_leaves, knobs, map_data, mapped, resize_all, turn_all
from fuzz.graphs.queries import HUGE, is_huge


def varied(draft: Draft, rng: np.random.Generator) -> Draft:
    """The same graph with other sizes, parameters and values."""
    present = sorted({size for array in data_leaves(draft).values() for size in array.shape if size})
    resizing = rng.integers(4)
    if resizing and len(draft.feeds) == 1:
        equal = int(rng.integers(1, 5))
        sizes = {
            size: equal if resizing == 1 else int(rng.integers(1 if size == 1 else 2, 6)) for size in present
        }
        draft = map_data(draft, partial(resize_all, sizes))

    def nearby(knob: Knob) -> list[int]:
        if names_axes(knob.name) or rng.random() < 0.5:
            return knob.values
        return [
            v if abs(v) >= HUGE else -int(rng.integers(1, 4)) if v < 0 else int(rng.integers(4))
            for v in knob.values
        ]

    def refilled(array: Array) -> Array:
        if array.size == 1 or (
            not is_float(array.dtype) and array.min(initial=0) >= 0 and array.max(initial=0) < 2
        ):
            return array
        fresh = rng.integers(1, 10, array.shape) * (
            rng.choice([1, -1], array.shape) if not is_unsigned(array.dtype) else 1
        )
        return np.where(is_huge(array, array.dtype), array, fresh.astype(array.dtype))

    draft = turn_all(draft, nearby)
    indices = {knob.tensor for knob in knobs(draft)}
    names = [name for name in data_leaves(draft) if name not in indices]
    return mapped(draft, dict.fromkeys(names, refilled)) if rng.random() < 0.7 else draft


def with_readers(draft: Draft, op: str) -> Draft:
    """Each output passes through one more node."""
    graph = draft.graph
    readers = (Node(op, (name,), (f"{name}_read",)) for name in graph.outputs)
    outputs = {f"{name}_read": kind for name, kind in graph.outputs.items()}
    return Draft(replace(graph, nodes=(*graph.nodes, *readers), outputs=outputs), draft.feeds)
