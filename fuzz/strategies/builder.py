"""A graph under construction. Each node is evaluated as it is added, so the next sees real values."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
from onnx import AttributeProto, helper

from corpus.dtypes import FLOAT32, HALVES, INT64, LOW_BIT, DType, kind_of
from corpus.graph import MAX_ELEMENTS, Array, Node
from corpus.schema import Schema, schema
from fuzz.strategies.choices import Choices, Source
from fuzz.strategies.contents import STYLES, between, contents, sparse
from fuzz.strategies.options import Options
from oracles.evaluate import apply
from oracles.readings import ordinary
from oracles.value import NoVerdict, Shuffled, Value, is_internal

MAX_RANK = 6
ANY_KIND = "fiub"  # float, signed, unsigned and bool
FLOAT32_WEIGHT = 7  # how many extra chances float32 has to be a case's main type
# Sizes just past the vector widths and tile sizes of kernels, and a few that equal them.
EDGES = (17, 33, 65, 257, 8, 16, 9, 32)
_SMALL = (1, 1, 2, 2, 2, 3, 3, 4, 5)
_RANKS = (2, 2, 2, 1, 1, 3, 3, 4, 4, 0, 5)
_MOST_UNDECIDED = 0.2
# Operators that add up their float operands or the products of them, and are exact on small whole numbers.
_SUMS = "Conv ConvTranspose CumSum Einsum Gemm MatMul ReduceL1 ReduceL2 ReduceSum ReduceSumSquare".split()
_DENSITIES = (1, 0.4, 0.15, 0.05, 0.01)

Shape = tuple[int, ...]
Ranks = int | tuple[int, int]  # one rank, or the least and the greatest
Span = tuple[float, float]  # the least and the greatest value


class Skip(Exception):
    """This attempt cannot give a valid, decided node. It is undone, and another is made."""


def skip_if(condition: Any, why: str) -> None:
    if condition:
        raise Skip(why)


def _mostly(values: Iterable[Value], marks: Callable[[Value], Array]) -> bool:
    """Whether nearly all elements are marked. A result whose order is open counts as it is compared."""
    values = [each.members if isinstance(each, Shuffled) else each for each in values]
    lacking = sum(np.count_nonzero(~marks(each)) for each in values if each.err.any())
    return bool(lacking <= _MOST_UNDECIDED * sum(each.size for each in values))


def _compared(values: Iterable[Value]) -> bool:
    return _mostly(values, lambda each: ~each.undecided)


def _sharp(values: Iterable[Value]) -> bool:
    return _mostly(values, lambda each: each.expected().sharp)


class Tensor:
    def __init__(self, name: str, value: Value) -> None:
        self.name, self.value, self.data, self.dtype = name, value, value.data, value.dtype
        self.shape, self.rank, self.size = value.shape, value.rank, value.size


class Builder(Choices):
    """Holds the graph so far, and the odds that each case chooses at random for itself.

    For example, optimizer bugs need constants and kernel bugs need inputs, so each case chooses how often a
    new tensor is a constant. `compute` adds nodes that compute a given parameter, such as a shape.
    """

    def __init__(
        self, draw: Source, options: Options, opset: int, compute: Callable[[Builder, Array], Tensor]
    ) -> None:
        super().__init__(draw)
        self.options, self.opset, self._compute = options, opset, compute
        self.nodes: list[Node] = []
        self.inputs: dict[str, Array] = {}
        self.constants: dict[str, Array] = {}
        self.values: dict[str, Value] = {}
        self.pool: list[Tensor] = []  # the tensors that later nodes may take as operands
        self.room = options.max_nodes
        self.most_elements = MAX_ELEMENTS
        self.dynamic_odds = 0.15  # that a dimension of the inputs gets a name
        self.tame = False  # set for a retry, which uses only new operands with ordinary values
        self._numbers = count()
        self.rng = np.random.default_rng(self.below(2**32))
        self.dtype = self.pick((FLOAT32,) * FLOAT32_WEIGHT + options.dtypes)
        self.constant_odds = self.pick((0.5, 0.8, 0.8, 0.2, 0))
        self.computed_odds = self.pick((0, 0, 0, 0.2, 0.6))
        self.style = self.pick((None,) * len(STYLES) + STYLES)
        self.sizes = self.pick((_SMALL,) * 12 + ((2,), (3,), (1, 1, 2), (0, 1, 2, 3), (0, 1, 2, 2, 3, 4)))
        self.large = self.chance(0.15)
        self.keeps_open = self.chance(0.03)
        if self.keeps_open:
            self.style, self.dtype = "special", self.pick(options.dtypes)
        self._ordinary: dict[str, Value] = {}  # the ordinary answers for tensors that have open elements

    # What the spec and the options allow

    def spec(self, op: str) -> Schema:
        found = schema(op, self.opset)
        if found is None or op not in self.options.ops:
            raise Skip(f"{op} is not available")
        return found

    def allows(self, *ops: str) -> bool:
        return all(op in self.options.ops and schema(op, self.opset) for op in ops)

    def has(self, op: str, name: str) -> bool:
        """Whether the operator has this attribute or input at the case's opset."""
        spec = self.spec(op)
        return name in spec.attributes or name in spec.inputs

    def types(self, op: str, index: int = 0, kinds: str = ANY_KIND) -> tuple[DType, ...]:
        allowed = self.spec(op).input_types[index]
        return tuple(dtype for dtype in self.options.dtypes if dtype in allowed and kind_of(dtype) in kinds)

    def low_bit(self, op: str, index: int = 0) -> DType:
        """One of the types that only hold quantized values."""
        dtypes = [each for each in self.options.low_bit if each in self.spec(op).input_types[index]]
        skip_if(not dtypes, "no such type is allowed")
        return self.pick(dtypes + [each for each in dtypes if each in LOW_BIT[:3]] * 2)  # the usual ones

    def type_among(self, dtypes: Sequence[DType]) -> DType:
        """Picks an allowed type. The case's main type is preferred, so that nodes can be connected."""
        dtypes = [dtype for dtype in dtypes if dtype in self.options.dtypes]
        skip_if(not dtypes, "no dtype is allowed")
        if self.dtype in dtypes:
            return self.dtype
        return self.pick(dtypes + [FLOAT32] * 2 * (FLOAT32 in dtypes))

    # Shapes

    def dim(self, least: int = 0) -> int:
        return max(least, self.pick(EDGES if self.large and self.chance(0.4) else self.sizes))

    def shape(self, rank: Ranks = (0, 5), least: int = 0) -> Shape:
        if not isinstance(rank, int):
            rank = self.pick([each for each in _RANKS if rank[0] <= each <= rank[1]])
        dims = [max(least, dim) for dim in self.picks(self.sizes, rank)]
        if self.large and rank:
            for axis in (self.pick((-1, -1, self.below(rank))), self.below(rank)):
                edge = self.pick(EDGES)
                if math.prod(dims) * edge <= 5000:
                    dims[axis] = edge
        return tuple(dims)

    def narrower(self, shape: Shape) -> Shape:
        """A shape that broadcasts to this one."""
        variant = self.below(4)
        if variant < 2:
            return () if variant else shape
        shape = shape[self.below(len(shape) + 1) :] if variant == 2 else shape
        return tuple(dim if keep else 1 for dim, keep in zip(shape, self.picks((1, 0), len(shape))))

    def broadcastable(self, shape: Shape) -> Shape:
        """A shape that broadcasts with this one, and may widen it."""
        other = self.narrower(shape)
        if self.chance(0.2):
            other = tuple(self.dim() if own == 1 else dim for dim, own in zip(other[::-1], shape[::-1]))[::-1]
            if len(other) == len(shape) < 5 and self.chance(0.5):
                other = (self.pick(self.sizes), *other)
        return other

    # Tensors

    def given(self, array: Any, constant: bool | None = None) -> Tensor:
        """A new input or constant with exactly these contents."""
        array = np.asarray(array)
        skip_if(array.size > self.most_elements, "too large")
        if constant is None:
            constant = bool(self.inputs) and self.chance(self.constant_odds)
        constant = constant or array.dtype in LOW_BIT
        tensor = Tensor(self.name("c" if constant else "x"), Value.of(array))
        self.values[tensor.name] = tensor.value
        if not constant:
            self.inputs[tensor.name] = array
        elif "Constant" in self.options.ops and self.chance(0.1) and array.dtype in self._constant_types:
            self.nodes.append(Node("Constant", (), (tensor.name,), self._constant_attribute(array)))
        else:
            self.constants[tensor.name] = array
        return tensor

    @property
    def _constant_types(self) -> Sequence[DType]:
        return self.spec("Constant").output_types[0]

    def _constant_attribute(self, array: Array) -> dict[str, Any]:
        plain = self.opset >= 12 and array.dtype in (FLOAT32, INT64) and array.ndim < 2 and array.size
        if plain and self.chance(0.3):
            return {f"value_{'int' if array.dtype == INT64 else 'float'}{'s' * array.ndim}": array.tolist()}
        return {"value": array}

    def array(self, dtype: DType, shape: Sequence[int], span: Span | None = None) -> Array:
        """Returns random contents in one of the `STYLES`, or uniform over `span` if that is given."""
        skip_if(math.prod(shape) > self.most_elements, "too large")
        if span:
            return between(self.rng, dtype, tuple(shape), *span)
        style = self.pick(("small", "ordinary", "positive")) if self.tame else self.style or self.pick(STYLES)
        return contents(self.rng, dtype, tuple(shape), style)

    def fresh(
        self, dtype: DType, shape: Sequence[int], span: Span | None = None, constant: bool | None = None
    ) -> Tensor:
        tensor = self.given(self.array(dtype, shape, span), constant)
        self.pool.append(tensor)
        return tensor

    def restyled(self, tensor: Tensor, style: str, odds: float) -> Tensor:
        """With the given odds, replaces the tensor by a new one in a style that is hard for the operator."""
        if self.tame or not self.chance(odds):
            return tensor
        return self.given(contents(self.rng, tensor.dtype, tensor.shape, style))

    def existing(self, fits: Callable[[Tensor], Any], odds: float = 1) -> Tensor | None:
        """A tensor that is already in the graph, most often the newest that fits."""
        found = [] if self.tame else [tensor for tensor in self.pool if fits(tensor)]
        if not found or not self.chance(odds):
            return None
        return found[-1] if len(found) == 1 or not self.chance(0.3) else self.pick(found)

    def like(self, dtype: DType, shape: Sequence[int]) -> Tensor:
        """Returns a tensor of this type and shape, either from the graph or new."""
        found = self.existing(lambda t: t.dtype == dtype and t.shape == tuple(shape), 0.3)
        return found or self.fresh(dtype, shape)

    def operand(
        self,
        op: str,
        index: int = 0,
        *,
        rank: Ranks = (0, 5),
        least: int = 0,
        kinds: str = ANY_KIND,
        span: Span | None = None,
    ) -> Tensor:
        """A node's main operand: one from the graph if any fits, or else a new one.

        `least` is the smallest size of a dimension, `kinds` has the letters of the types to use,
        and `span` is the range that the values must lie in.
        """
        dtypes = self.types(op, index, kinds)
        low, high = (rank, rank) if isinstance(rank, int) else rank

        def fits(t: Tensor) -> bool:
            if t.dtype not in dtypes or not low <= t.rank <= high or min(t.shape, default=least) < least:
                return False
            return not span or bool(((t.value.low >= span[0]) & (t.value.high <= span[1])).all())

        return self.existing(fits, 0.95) or self.fresh(self.type_among(dtypes), self.shape(rank, least), span)

    def param(self, values: Any, dtype: DType = INT64) -> Tensor:
        """An operand such as a shape or pads: constant, computed by other nodes, or fed at run time."""
        array = np.asarray(values, dtype)
        if self.chance(self.computed_odds):
            return self._compute(self, array) if self.chance(0.6) else self.given(array, constant=False)
        return self.given(array, constant=True)

    # Nodes

    def name(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"

    def add(self, op: str, *inputs: Tensor | None, **named: Any) -> Tensor:
        """Add a node with one output. See `add_many`."""
        return self.add_many(op, 1, *inputs, **named)[0]

    def add_many(
        self,
        op: str,
        outputs: int | Sequence[bool],
        *inputs: Tensor | None,
        shape_only: Any = False,
        **named: Any,
    ) -> list[Tensor]:
        """Add a node, and return its outputs. `outputs` is their number, or says which ones are present.

        Each keyword becomes an attribute or an input, whichever the opset has by that name. One that is
        None, or that the opset lacks, is left out. Absent inputs at the end may be named "".
        With `shape_only`, the node is kept even if the spec leaves all of its values open.
        """
        spec = self.spec(op)
        operands, attrs = self._arguments(spec, list(inputs), named)
        present = [True] * outputs if isinstance(outputs, int) else outputs
        names = tuple(self.name("t") if each else "" for each in present)
        node = Node.of(op, tuple(each.name if each else "" for each in operands), names, attrs)
        skip_if(not spec.required <= attrs.keys(), "a required attribute is left off or empty")
        skip_if(self.room < 1, "the graph is full")
        for index, tensor in enumerate(operands):
            allowed = spec.input_types[min(index, len(spec.inputs) - 1)]
            skip_if(tensor and tensor.dtype not in allowed, f"{op} does not take this dtype")
        results = self._results(node)
        if not (shape_only or self._has_ordinary_answer(node, results) or _sharp(results.values())):
            node, results = self._sharpened(node, results)
        for index, name in enumerate(names):
            allowed = spec.output_types[min(index, len(spec.output_types) - 1)]
            skip_if(name and results[name].dtype not in allowed, f"{op} does not give this dtype")
        self.nodes.append(node)
        self.room -= 1
        self.values.update(results)
        tensors = [Tensor(name, value) for name, value in results.items()]
        self.pool += [each for each in tensors[::-1] if not is_internal(each.value)]
        return tensors

    def _results(self, node: Node, instead: dict[str, Value] | None = None) -> dict[str, Value]:
        try:
            results = apply(node, self.values | instead if instead else self.values, self.opset)
        except NoVerdict as error:
            raise Skip(str(error)) from error
        skip_if(any(x.size > self.most_elements or x.rank > MAX_RANK for x in results.values()), "too large")
        return results

    def _has_ordinary_answer(self, node: Node, results: dict[str, Value]) -> bool:
        """Some cases keep results that are open but have an ordinary answer, such as integers that wrap."""
        if not self.keeps_open or not any(each.undecided.any() for each in results.values()):
            return False
        with ordinary():
            answers = self._results(node, self._ordinary)
        self._ordinary.update(answers)
        return _sharp(answers.values())

    def _sharpened(self, node: Node, results: dict[str, Value]) -> tuple[Node, dict[str, Value]]:
        """Deals with a node in which a wrong result would go unnoticed.

        A sum keeps its shapes, and gets operands that make it exact. Another node in a half type is usually
        drawn again. The rest are kept, since a kernel may still fall outside a wide bound.
        """
        skip_if(not _compared(results.values()), "too much is undecided")
        floats = {name: self.values[name] for name in node.inputs if name and self.values[name].is_float}
        for density in _DENSITIES if node.operator in _SUMS else ():
            arrays = {name: sparse(self.rng, x.dtype, x.shape, density) for name, x in floats.items()}
            exact = self._results(node, {name: Value.of(array) for name, array in arrays.items()})
            if _sharp(exact.values()) and all(each.data.any() for each in exact.values()):
                new = {name: self.given(array, name in self.constants).name for name, array in arrays.items()}
                return replace(node, inputs=tuple(new.get(name, name) for name in node.inputs)), exact
        is_half = any(each.dtype in HALVES for each in results.values())
        skip_if(is_half and not self.tame and self.chance(0.75), "the bounds are too wide")
        return node, results

    def _arguments(
        self, spec: Schema, operands: list[Tensor | None], named: dict[str, Any]
    ) -> tuple[list[Tensor | None], dict[str, Any]]:
        attrs = {}
        if not spec.variadic:
            operands += [None] * (len(spec.inputs) - len(operands))
        for name, value in named.items():
            if value is None:
                continue
            if name in spec.inputs:
                operands[spec.inputs.index(name)] = value if isinstance(value, Tensor) else self.param(value)
            elif name in spec.attributes and not (isinstance(value, list | tuple) and not value):
                attrs[name] = _attribute(spec.attributes[name], value)
        if operands and operands[-1] is None and not self.chance(0.1):
            while operands and operands[-1] is None:
                operands.pop()
        return operands, attrs

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Undo what the block added if it raises Skip. Unused inputs and constants are pruned later."""
        nodes, pool, room = len(self.nodes), len(self.pool), self.room
        try:
            yield
        except Skip:
            del self.nodes[nodes:], self.pool[pool:]
            self.room = room
            raise

    def nested(self) -> Builder:
        """Returns a builder for a subgraph. It shares this builder's tensors, inputs and constants."""
        inner = copy.copy(self)
        inner.nodes, inner.pool = [], list(self.pool)
        return inner


def _attribute(kind: int, value: Any) -> Any:
    """The value as protobuf will store it. A NumPy type becomes ONNX's code for that type."""
    if isinstance(value, np.dtype):
        return helper.np_dtype_to_tensor_dtype(value)
    if kind in (AttributeProto.FLOAT, AttributeProto.FLOATS):
        return np.asarray(value, FLOAT32).tolist()
    if kind in (AttributeProto.INT, AttributeProto.INTS):
        return np.asarray(value, INT64).tolist()
    return value
