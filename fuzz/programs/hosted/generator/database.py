"""Forms that call any operator of PyTorch's database, with arguments that stray from its samples."""

from collections.abc import Mapping
from typing import Any

from ...syntax import tuple_source
from .builder import Builder, Skip, Var, form
from .memory import partner

_ATTEMPTS = 4


class _Arguments:
    """Writes one sample's arguments. `boldness` is the odds that each of them is changed."""

    def __init__(self, g: Builder, entry: Mapping[str, Any], boldness: float) -> None:
        self._g, self._boldness, self._sampled = g, boldness, entry["types"][0]
        types = [each for each in entry["types"] if each in g.limits.types]
        self._dtype = g.dtype if g.dtype in types else g.pick([e for e in types if e in g.types] or types)
        self._sizes: dict[int, int] = {}

    def _size(self, size: int) -> int:
        """Equal sizes stay equal."""
        changes = size > 1 and self._g.chance(self._boldness)
        return self._sizes.setdefault(size, self._g.size() if changes else size)

    def tensor(self, sample: Mapping[str, Any], first: bool = False) -> Var:
        g, (low, high) = self._g, sample["span"]
        dtype = self._dtype if sample["dtype"] == self._sampled else sample["dtype"]
        if sample["values"] is not None and not first:
            return g.passed(f"torch.tensor({sample['values']}, dtype=torch.{sample['dtype']})")
        fitting = [each for each in g.pool if each.rank == len(sample["shape"]) and each.dtype == dtype]
        given = g.subject(lambda each: each in fitting) if first else None
        if given or (first and fitting and g.chance(2 * self._boldness)):
            chosen = given or g.pick(fitting)
            self._sizes.update(zip(sample["shape"], chosen.shape))
            return chosen
        shape = [self._size(each) for each in sample["shape"]]
        if low < -1 and high > 1:  # the sample needs no particular values
            return g.exactly(shape, dtype)
        return g.input(shape, dtype, (low, high) if "float" in dtype else (max(low, 0), max(high, 1)))

    def source(self, value: Any) -> str:
        g, changes = self._g, self._g.chance(self._boldness / 2)
        if isinstance(value, list):
            return tuple_source([self.source(each) for each in value])
        if isinstance(value, dict) and "shape" in value:
            return str(self.tensor(value))
        if isinstance(value, dict):
            is_type = value["source"].removeprefix("torch.") in g.limits.results
            return f"torch.{g.other_type()}" if is_type and changes else str(value["source"])
        if isinstance(value, bool):
            return repr(value != g.chance(self._boldness))
        is_free = isinstance(value, int | float) and "k" not in g.parameters and not g.portable
        if is_free and g.chance(g.theme.scalars):
            g.scalar_input(float(f"{value:.4g}") if isinstance(value, float) else value)
            return "k"
        if isinstance(value, int) and changes:
            return repr(g.pick((value + 1, value - 1, self._sizes.get(value, value), -1, 1, 2)))
        if isinstance(value, float):
            return repr(g.pick((0.0, 1.0, 2.0, 0.5)) if changes else float(f"{value:.4g}"))
        return repr(self._sizes.get(value, value) if isinstance(value, int) and value > 3 else value)


def _call(g: Builder, name: str, entry: Mapping[str, Any], boldness: float) -> Var | None:
    sample, writer = g.pick(entry["samples"]), _Arguments(g, entry, boldness)
    head, *rest = sample["args"]
    if entry["elementwise"] and boldness:
        first: object = (x := g.tensor(lambda each: each.dtype in entry["types"]))
        others = [
            str(partner(g, x)) if isinstance(e, dict) and "shape" in e else writer.source(e) for e in rest
        ]
    else:
        first = (
            writer.tensor(head, True) if isinstance(head, dict) and "shape" in head else writer.source(head)
        )
        others = [writer.source(each) for each in rest]
    others += [f"{k}={writer.source(v)}" for k, v in sample["kwargs"].items() if not g.chance(boldness / 3)]
    if entry["in_place"] and g.chance(0.2):
        g.do(f"{first}.{name}_({', '.join(others)})")
        return None
    call = f"{entry['call']}({', '.join([str(first), *others])}" if entry["call"] else ""
    result = g.let(f"{call})" if call else f"{first}.{name}({', '.join(others)})")
    if entry["out"] and not g.differentiates and g.chance(0.06):
        g.do(f"{call}, out={g.input(result.shape, result.dtype)})")
    return result


@form("database")
def any_operator(g: Builder) -> Var | None:
    """If eager mode refuses the changed arguments, the next attempt stays closer to a sample."""
    names = [
        name
        for name, entry in g.catalog.items()
        if (entry["gradient"] or not g.differentiates) and g.limits.allows(name.rpartition(".")[2])
    ]
    # An operator with many samples has many ways to go wrong.
    name = max((g.pick(names) for _ in range(1 + g.chance(0.5))), key=lambda e: len(g.catalog[e]["samples"]))
    for attempt in reversed(range(_ATTEMPTS)):
        count = len(g.pool)
        try:
            return _call(g, name, g.catalog[name], attempt / (2 * _ATTEMPTS - 2))
        except Skip:
            del g.pool[count:]
    raise Skip


def _binary(g: Builder, x: Var) -> str:
    """The function of an elementwise operator that takes `x` and one more tensor."""
    entries = (e for e in g.catalog.values() if e["elementwise"] and e["call"] and x.dtype in e["types"])
    return str(g.pick([each["call"] for each in entries if len(each["samples"][0]["args"]) == 2]))


@form("elementwise")
def any_binary(g: Builder) -> Var:
    x = g.tensor()
    return g.let(f"{_binary(g, x)}({x}, {partner(g, x, False)})")


@form("layout")
def two_layouts(g: Builder) -> Var:
    """The layout of the result follows rules that each operator's decomposition must keep."""
    shape = g.shape(g.pick((2, 2, 3, 4)))
    operands = [g.input(shape, g.dtype, strided=each) for each in g.pick(((True, False), (False, True)))]
    return g.let(f"{_binary(g, operands[0])}({operands[0]}, {operands[1]})")
