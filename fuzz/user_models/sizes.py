"""The sizes at which a model is tried: those that the user lists, and a spread for the other dimensions."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product

import onnx

from corpus.errors import UserError
from corpus.graph import Graph
from fuzz.user_models.inputs import batches, made_up, parse_dims, totals
from fuzz.user_models.loading import Model
from fuzz.user_models.subject import ModelFault, Opaque, Subject, first_sound

Sizes = dict[str, int]
MOST_COMBINATIONS = 32
# One, large, small and odd. Each has smaller sizes to fall back on, for a model that is costly or invalid.
_LARGE = (256, 128, 64, 32, 16, 8)
_KINDS = ((1,), _LARGE, (4, 2), (37, 7, 3))
# About the most elements that the reference computes for one input set, which takes it a few seconds.
_BUDGET = 20_000_000


def combinations(texts: Sequence[str]) -> list[Sizes]:
    """Every combination of the sizes that the values of `--dim` list."""
    lists: dict[str, dict[int, None]] = {}
    for text in texts:
        name, equals, listed = (each.strip() for each in text.rpartition("="))
        for size in listed.replace(",", " ").split() or [""]:
            lists.setdefault(name, {})[parse_dims([name + equals + size])[name]] = None
    if (count := math.prod(map(len, lists.values()))) > MOST_COMBINATIONS:
        raise UserError(
            f"--dim asks for {count:,} combinations of sizes, and the limit is {MOST_COMBINATIONS}"
        )
    return [dict(zip(lists, sizes)) for sizes in product(*lists.values())]


def sizes_of(subject: Subject) -> Sizes:
    """The size of each named dimension, other than those that follow from the rest."""
    graph = subject.graph
    pairs = (zip(kind.shape or (), subject.feed[name].shape) for name, kind in graph.inputs.items())
    found = {dim: size for pair in pairs for dim, size in pair if isinstance(dim, str)}
    return {dim: size for dim, size in found.items() if dim not in totals(graph)}


def words(sizes: Mapping[str, int]) -> str:
    return ", ".join(f"{dim}={size}" for dim, size in sizes.items())


class Spread:
    """Further input sets, in which each dimension that the user has not sized is 1, large, small and odd.

    Sizes at which the model is not defined are `left_out`.
    """

    def __init__(self, model: Model, first: Subject, opaque: Opaque, progress: Callable[[str], None]) -> None:
        self._graph, self._first, self._opaque, self._progress = model.graph, first, opaque, progress
        self._base = sizes_of(first)
        self._elements = sum(
            first.values[k].size for k in first.results(first.nodes) if not first.is_constant(k)
        )
        proto = onnx.load_from_string(model.written).graph
        self._declared = {
            each.name: [dim.dim_param or dim.dim_value for dim in each.type.tensor_type.shape.dim]
            for each in (*proto.value_info, *proto.output)
        }
        self.left_out: list[Sizes] = []

    def subjects(
        self, asked: Sequence[Sizes], turns: Sequence[int] = range(len(_KINDS))
    ) -> Iterator[Subject]:
        """In each turn, every dimension moves on to the next kind of size."""
        free = [dim for dim in self._base if dim not in asked[0]]
        base = self._base | min(asked, key=lambda sizes: math.prod(sizes.values()))
        if not free and len(asked) == 1 and _has_padding(self._graph, base):
            yield from filter(None, [self._at(base)])
        for turn in turns if free else ():
            choices = {dim: _KINDS[(turn + index) % len(_KINDS)] for index, dim in enumerate(free)}
            joint = self._affordable(base, choices)
            if joint == base and not _has_padding(self._graph, base):
                continue
            lengths = [dim for dim in free if dim not in batches(self._graph)]
            equal = joint | dict.fromkeys(lengths, min((joint[dim] for dim in lengths), default=1))
            if found := self._at(joint) or (self._at(equal) if equal != joint else None):
                yield found
                continue
            for dim in free[: len(_KINDS)]:
                tries = [base | {dim: size} for size in choices[dim] if size <= joint[dim]]
                if found := next(filter(None, map(self._at, (each for each in tries if each != base))), None):
                    yield found
                elif tries[-1] != base:
                    self.left_out.append({dim: tries[0][dim]})

    def _affordable(self, base: Sizes, choices: Mapping[str, Sequence[int]]) -> Sizes:
        """Step down the dimension that has grown the most, until the cost is within the budget."""
        left = {dim: list(sizes) for dim, sizes in choices.items()}
        for dim in (dim for dim, sizes in choices.items() if sizes is _LARGE):
            left[dim] = [size for size in _LARGE if size >= 4 * base[dim]] or [_LARGE[0]]  # whatever it costs
        while True:
            sizes = base | {dim: each[0] for dim, each in left.items()}
            growth = {dim: sizes[dim] / max(size, 1) for dim, size in self._base.items()}
            can_shrink = [dim for dim, each in left.items() if len(each) > 1 and growth[dim] > 1]
            if self._elements * math.prod(growth.values()) <= _BUDGET or not can_shrink:
                return sizes
            left[max(can_shrink, key=growth.__getitem__)].pop(0)

    def _at(self, sizes: Sizes) -> Subject | None:
        self._progress(f"computing the reference at {words(sizes)}")
        try:
            subject = first_sound(self._graph, made_up(self._graph, sizes, padded=True), self._opaque)
        except (ModelFault, UserError):
            return None
        first = self._first
        is_defined = (
            subject.values.keys() >= first.values.keys() & self._graph.outputs.keys()
            and len(subject.unjudged) <= len(first.unjudged)
            and len(subject.excused) <= len(first.excused)
        )
        return subject if is_defined and self._misdeclared(subject) <= self._misdeclared(first) else None

    def _misdeclared(self, subject: Subject) -> set[str]:
        """A compiler may rely on the shapes that a model declares, even if only the example had them."""
        sizes = sizes_of(subject)
        return {
            name
            for name, dims in self._declared.items()
            if name in subject.types
            for dim, size in zip(dims, subject.values[name].shape)
            if (sizes.get(dim, size) if isinstance(dim, str) else dim if dim > 0 else size) != size
        }


def _has_padding(graph: Graph, sizes: Sizes) -> bool:
    plain, padded = (next(made_up(graph, sizes, each)) for each in (False, True))
    return any((plain[name] != padded[name]).any() for name in plain)
