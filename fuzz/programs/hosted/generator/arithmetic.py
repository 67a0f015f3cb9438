"""Forms for the operators that a compiler fuses into loops: elementwise ones, reductions and movements."""

from ...syntax import tuple_source
from .builder import Builder, Var, form
from .memory import constant_like, partner, positions

SMOOTH = ("sin", "cos", "tanh", "sigmoid", "exp", "erf", "relu", "abs", "neg", "square")
_EXACT = ("neg", "abs", "relu", "sign", "square", "floor", "round", "logical_not")
_SYMBOLS = "+ + + - - * * * / // % < >= == != & | ^ ** << >>".split()
_REDUCTIONS = "sum sum amax amin amax amin mean prod any all argmax argmin var std logsumexp nansum".split()


@form("elementwise")
def unary(g: Builder) -> Var:
    x = g.tensor()
    return g.let(f"{x}.{g.pick(SMOOTH if x.is_float and not g.whole else _EXACT)}()")


@form("elementwise", 6)
def binary(g: Builder) -> Var:
    x = g.tensor()
    if g.chance(0.1):
        return g.let(f"torch.{g.pick(('maximum', 'minimum'))}({x}, {partner(g, x, False)})")
    if g.chance(0.06):
        return g.let(f"torch.div({x}, {partner(g, x)}, rounding_mode={g.pick(('trunc', 'floor'))!r})")
    operands = [x, partner(g, x)]
    first, second = operands if g.chance(0.75) else operands[::-1]
    return g.let(f"{f'({first})' if str(first)[0] == '-' else first} {g.pick(_SYMBOLS)} {second}")


@form("elementwise")
def choice(g: Builder) -> Var:
    x = g.tensor()
    if g.chance(0.3):
        return g.let(f"{x}.clamp({g.number(x)}{g.maybe(max=(2, 4, 0))})")
    mask = g.let(f"{x} {g.pick(('>', '<=', '!='))} {partner(g, x)}")
    return g.let(
        g.pick((f"torch.where({mask}, {x}, {partner(g, x)})", f"{x}.masked_fill({mask}, {g.number(x)})"))
    )


@form("elementwise")
def cast(g: Builder) -> Var:
    return g.let(f"{g.tensor()}.to(torch.{g.other_type()})")


def reduced(g: Builder, x: Var) -> Var:
    name = g.pick(_REDUCTIONS)
    typed = (
        g.maybe(0.3, dtype=[f"torch.{g.other_type()}"]) if name in ("sum", "prod", "mean", "nansum") else ""
    )
    if not x.rank or g.chance(0.25):
        return g.let(f"torch.{name}({x}{typed})")
    several = x.rank > 1 and g.chance(0.25)
    axes = tuple_source(g.random.sample(range(x.rank), 2)) if several else g.axis(x)
    return g.let(f"torch.{name}({x}, {axes}{g.maybe(0.4, keepdim=[True])}{typed})")


@form("reduction", 6)
def reduction(g: Builder) -> Var:
    return reduced(g, g.tensor())


@form("reduction", 3)
def scan(g: Builder) -> Var:
    x = g.array()
    name = g.pick(("cumsum", "cumsum", "cumsum", "cumprod", "cummax", "max", "min", "sort"))
    typed = g.maybe(dtype=[f"torch.{g.other_type()}"]) if name in ("cumsum", "cumprod") else ""
    return g.let(f"torch.{name}({x}, {g.axis(x)}{typed})")


@form("reduction", 4)
def normalization(g: Builder) -> Var:
    """A reduction whose result goes back over its operand."""
    x = g.floats()
    last, axis = f"({g.extent(x, -1)},)", g.pick((-1, g.axis(x)))
    softmaxes = (f"{x}.softmax({axis})", f"{x}.softmax({axis})", f"{x}.log_softmax({axis})")
    norms = (f"F.layer_norm({x}, {last})", f"F.rms_norm({x}, {last})", f"F.normalize({x}, dim={axis})")
    return g.let(g.pick((*softmaxes, *norms, norms[0])))


def padded(g: Builder, x: Var) -> Var:
    """Often at the end of one axis only, as when a size is rounded up or down."""
    amounts = (1, 2, 3, -1, -2, g.size())
    pads = [g.pick(amounts) if g.chance(0.5) else 0 for _ in range(2 * g.integer(1, x.rank))]
    if g.chance(0.5):
        pads = [0] * 2 * x.rank
        pads[2 * g.pick((0, g.integer(0, x.rank - 1))) + 1] = g.pick(amounts)
    mode = g.maybe(0.15, mode=["'reflect'", "'replicate'", "'circular'"]) or g.maybe(0.3, value=[g.number(x)])
    return g.let(f"F.pad({x}, {tuple_source(pads)}{mode})")


@form("movement", 3)
def pad(g: Builder) -> Var:
    return padded(g, g.array())


@form("movement", 3)
def join(g: Builder) -> Var:
    x = g.array()
    parts = [
        x,
        *(g.exactly(x.shape, x.dtype if g.chance(0.85) else g.other_type()) for _ in range(g.integer(1, 2))),
    ]
    parts += [constant_like(g, x)] if g.chance(0.15) else []
    g.random.shuffle(parts)
    return g.let(f"torch.{g.pick(('cat', 'cat', 'stack'))}([{', '.join(map(str, parts))}], {g.axis(x)})")


@form("movement")
def rearrange(g: Builder) -> Var:
    x = g.array()
    axis, times = g.axis(x), [g.integer(1, 2) for _ in x.shape]
    options = [f"{x}.flip({axis})", f"{x}.roll({g.integer(-3, 3)}, {axis})", f"{x}.repeat({times})"]
    options += [f"{x}.repeat_interleave(2, {axis})", f"{x}.{g.pick(('tril', 'triu'))}({g.integer(-1, 1)})"]
    return g.let(
        g.pick([*options, f"{x}.transpose(0, -1).reshape(-1)", f"{x}.transpose(0, -1).contiguous()"])
    )


@form("movement")
def lookup(g: Builder) -> Var:
    x = g.array()
    axis = g.integer(0, x.rank - 1)
    size = x.shape[axis]
    if g.chance(0.3):
        return g.let(f"{x}.gather({axis}, {g.input(x.shape, 'int64', (0, size - 1))})")
    at = positions(g, x, axis) if g.chance(0.5) else g.input([g.size()], "int64", (-size, size - 1))
    return g.let(g.pick((f"{x}[{':, ' * axis}{at}]", f"{x}.index_select({axis}, {at})")))


def product(g: Builder, x: Var) -> Var:
    batch = x.shape[:-2] if g.chance(0.4) else []
    return g.let(f"{x} @ {g.exactly([*batch, x.shape[-1], g.size()], x.dtype)}")


@form("movement", 3)
def matrix_product(g: Builder) -> Var:
    return product(g, g.array())
