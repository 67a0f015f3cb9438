"""Forms for the chains that Inductor's passes match. Now and then, a detail differs from the usual."""

from typing import TypeVar

from .arithmetic import SMOOTH, normalization, padded, product
from .builder import Builder, Var, form
from .layers import activated, batch_norm, convolution, linear_of
from .memory import partner

T = TypeVar("T")


def _usually(g: Builder, usual: T, *others: T) -> T:
    return g.pick(others) if g.chance(0.25) else usual


@form("pattern", 6)
def attention(g: Builder) -> Var:
    batch, length, width = _usually(g, [g.integer(1, 2), g.integer(1, 3)], [2], [2, 1]), g.size(), g.size()
    keys, dtype = _usually(g, length, g.size()), g.float_type()
    query = g.input([*batch, length, width], dtype)
    key, value = (g.input([*batch, keys, width], dtype) for _ in range(2))
    if g.chance(0.2) and len(batch) == 2:
        shapes = ([batch[0], each, batch[1], width] for each in (length, keys, keys))
        order = _usually(g, "0, 2, 1, 3", "0, 2, 1, 3", "2, 0, 1, 3")
        query, key, value = (g.let(f"{g.input(each, dtype)}.permute({order})") for each in shapes)
    scores = g.let(f"{query} @ {key}.transpose({_usually(g, '-2, -1', '-1, -2')})")
    scale = _usually(g, g.pick(("2.0", "0.5", "3.0")), "-2.0", "2", "torch.tensor(2.0)")
    scores = g.let(f"{scores} {g.pick('/*/')} {scale}") if g.chance(0.85) else scores
    if g.chance(0.3):
        mask = g.input(
            _usually(g, scores.shape[-2:], scores.shape, [keys]), _usually(g, dtype, "bool", "int64")
        )
        scores = g.let(f"{scores} {_usually(g, '+', '-', '*')} {mask}")
    elif g.chance(0.15):
        mask = g.input(scores.shape[-2:], "bool")
        scores = g.let(f"{scores}.masked_fill({mask}, {_usually(g, '-1e4', '0.0', '-1.0')})")
    weights = g.let(
        f"{scores}.{_usually(g, 'softmax', 'softmax', 'log_softmax')}({_usually(g, -1, -2, 1, 0)})"
    )
    return g.let(f"{weights} @ {value}")


@form("pattern")
def product_with_sum(g: Builder) -> Var:
    x = g.tensor(rank=g.pick((2, 2, 3)))
    first = product(g, x)
    other = product(g, x) if g.chance(0.3) else partner(g, first)
    result = g.let(f"torch.{_usually(g, 'add', 'sub')}({first}, {other}{g.maybe(0.25, alpha=[2, 0, -1])})")
    return g.let(f"{result}.{g.pick(SMOOTH)}()") if g.chance(0.4) else result


@form("pattern")
def scaled_product(g: Builder) -> Var:
    rows, inner, columns, dtype = g.size(), g.size(), g.size(), g.float_type()
    a, b = g.exactly([rows, inner], dtype), g.input([inner, columns], dtype)
    bias = g.input(_usually(g, [columns], [rows, columns], [rows, 1], []), dtype)
    result = g.let(f"torch.addmm({bias}, {a}, {b}{g.maybe(0.35, beta=[0, 2, 0.5], alpha=[0, 2, -1])})")
    return g.let(f"{result}.{g.pick(SMOOTH)}()") if g.chance(0.6) else result


@form("pattern", 4)
def padded_product(g: Builder) -> Var:
    """Sizes are padded for matrix products, and the padding is written into the producer's buffer."""
    x = g.floats(g.pick((2, 2, 2, 3, 4)))
    x = g.pick((lambda: x, lambda: g.let(f"{x}.{g.pick(SMOOTH)}()"), lambda: normalization(g)))()
    return product(g, padded(g, x))


@form("pattern", 3)
def split_and_join(g: Builder) -> Var:
    x = g.array(2)
    axis = g.integer(0, x.rank - 1)
    size, count = x.shape[axis], len(g.pool)
    cuts = (f"split({g.integer(1, size)}, {axis})", f"split([1, {size - 1}], {axis})", f"chunk(3, {axis})")
    g.let(f"{x}.{g.pick((*cuts, f'unbind({axis})'))}")
    parts = g.pool[count:][::-1]
    parts = _usually(g, parts, parts[::-1], parts[:-1] or parts, parts + parts[:1], [*parts[1:], parts[0]])
    join = g.pick(("cat", "cat", "stack"))
    return g.let(f"torch.{join}([{', '.join(map(str, parts))}], {_usually(g, axis, g.axis(x))})")


@form("pattern")
def join_and_cut(g: Builder) -> Var:
    x = g.array(2)
    y, axis = g.exactly(x.shape, _usually(g, x.dtype, g.other_type())), _usually(g, 1, 0, -1)
    joined, size = g.let(f"torch.cat([{x}, {y}], {axis})"), x.shape[axis]
    if g.chance(0.5):
        return g.let(f"{joined}.split({_usually(g, [size, size], [size - 1, size + 1])}, {axis})")
    part = g.let(f"{joined}[:, {_usually(g, f':{size}', f':{size + 1}', ':-1', f'1:{size}')}]")
    return g.let(f"torch.cat([{joined}, {part}], 1)")


@form("pattern")
def there_and_back(g: Builder) -> Var:
    """Two operators that may cancel out."""
    x = g.array()
    order = g.random.sample(range(x.rank), x.rank)
    back = _usually(g, [order.index(each) for each in range(x.rank)], order)
    pairs = [
        (f"to(torch.{g.other_type()})", f"to(torch.{_usually(g, x.dtype, g.other_type())})"),
        (f"permute({order})", f"permute({back})"),
        ("reshape(-1)", f"view({_usually(g, x.shape, x.shape[::-1])})"),
        (f"flip({g.axis(x)})", f"flip({g.axis(x)})"),
    ]
    there, again = g.pick(pairs)
    return g.let(f"{g.let(f'{x}.{there}')}.{again}")


@form("pattern", 1)
def one_hot(g: Builder) -> Var:
    """A scatter of one number into a constant becomes a comparison."""
    x = g.array(2)
    axis, base = g.axis(x), g.let(f"torch.full({g.extents(x)}, {g.number(x)}, dtype=torch.{x.dtype})")
    shape = [_usually(g, each, max(each - 1, 1)) for each in x.shape]
    shape[axis] = _usually(g, 1, 2)
    return g.let(f"{base}.scatter({axis}, {g.input(shape, 'int64', (0, x.shape[axis] - 1))}, {g.number(x)})")


@form("pattern", 1)
def two_reductions(g: Builder) -> Var:
    """A reduction over all axes may reuse one over some of them."""
    x, name = g.array(2), g.pick(("amax", "amin"))
    g.let(f"{x}.{name}({g.axis(x)}{g.maybe(keepdim=[True])})")
    return g.let(f"{x}.{_usually(g, g.pick((name, name[1:])), 'amax', 'min', 'sum')}()")


@form("pattern")
def scaled_softmax(g: Builder) -> Var:
    x = g.floats()
    scaled = g.let(f"{x} {g.pick('*/')} {_usually(g, '2.0', '-2.0', partner(g, x))}")
    return g.let(f"{scaled}.{g.pick(('softmax', 'log_softmax'))}({_usually(g, -1, 0)})")


@form("pattern", 4)
def folded_layer(g: Builder) -> Var:
    """What follows a convolution or a linear layer is folded into its weights, or fused into its kernel."""
    x = convolution(g) if g.chance(0.6) else linear_of(g, g.floats())
    for _ in range(g.integer(1, 2)):
        shape = [
            size if axis == (1 if x.rank > 3 else x.rank - 1) else 1 for axis, size in enumerate(x.shape)
        ]
        step = g.pick(("norm", "activation", "weight", "weight", "other"))
        if step in ("weight", "other"):
            source = f"torch.nn.Buffer(torch.rand({_usually(g, shape, x.shape, x.shape[-1:])}) + 1)"
            operands = [x, g.layer(source) if step == "weight" else partner(g, x)]
            first, second = _usually(g, operands, operands[::-1])
            name = g.pick(("add", "sub", "mul", "div"))
            x = g.let(f"torch.{name}({first}, {second}{g.maybe(0.2 * (name in 'add sub'), alpha=[2])})")
        else:
            x = batch_norm(g, x) if step == "norm" else activated(g, x)
    return x
