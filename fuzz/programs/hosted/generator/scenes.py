"""Forms that put other forms in an order which a compiler must keep, or give them operands that it knows."""

from .builder import Builder, Var, form
from .memory import constant_like, index, same_again, view_of

_READERS = ("elementwise", "elementwise", "reduction", "movement")


def _shared(g: Builder) -> Var:
    """Mostly an input, since its new contents are written back only at the end of the graph."""
    return g.input(g.shape()) if g.chance(0.6) and not g.portable else g.array()


def _or_view(g: Builder, x: Var, odds: float) -> Var:
    return g.let(view_of(g, x)) if g.chance(odds) else x


def _stored_elsewhere(g: Builder, x: Var) -> Var:
    other, where = g.input(x.shape, x.dtype), index(g, x)
    other = same_again(g, other) if g.portable or g.chance(0.2) else other
    g.do(f"{other}.copy_({x})" if g.chance(0.3) else f"{other}[{where}] = {g.let(f'{x}[{where}]')}")
    return other


@form("scene", 5)
def read_then_write(g: Builder) -> None:
    """What was taken from a tensor must not see a later write to it."""
    x = _shared(g)
    take = g.pick((same_again, _stored_elsewhere, *[lambda g, part: g.about(part, *_READERS)] * 2))
    taken = take(g, _or_view(g, x, 0.2 if take is _stored_elsewhere else 0.6))
    if g.chance(0.3):
        g.about(taken, "write")
    g.about(x, "write")
    if g.chance(0.3):
        g.about(g.pick((x, taken)), "view", *_READERS)


@form("scene", 3)
def write_then_read(g: Builder) -> None:
    """A buffer that was written in parts is read by a loop that may be fused with others."""
    x = _shared(g)
    target = constant_like(g, x) if g.chance(0.5) else x
    g.about(target, "write")
    result = g.let(f"{x} {g.pick('+*')} {target}") if target is not x and g.chance(0.6) else target
    g.about(result, "reduction", "reduction", "elementwise", "movement")


@form("scene", 3)
def update_from_itself(g: Builder) -> None:
    """With nothing else around it, which might make the compiler keep the copy."""
    g.about(_shared(g), "overlap")


@form("scene", 1)
@form("layout", 1)
def two_readers(g: Builder) -> None:
    """One result is read in two orders, which makes the compiler tile its loop or store it twice."""
    x = g.about(g.array(2), "elementwise")
    for each in (x, g.let(f"{x}.permute({g.random.sample(range(x.rank), x.rank)})")):
        g.about(each, "reduction", "movement", "movement")


@form("folding", 3)
def of_constant(g: Builder) -> Var:
    """Operators on a constant, which may be computed ahead."""
    x = g.array()
    result = constant_like(g, x)
    for _ in range(g.pick((1, 1, 2))):
        result = g.about(result, "reduction", "reduction", "elementwise", "movement", "view", "database")
    return g.let(f"{x} {g.pick('+*')} {result}") if g.chance(0.4) else result


@form("folding")
def of_range(g: Builder) -> Var:
    """Arithmetic on a range, which may become a formula in the loop's index."""
    x = g.array()
    size, start, step = x.shape[-1], g.pick((0, 0, 1, -3, -x.shape[-1])), g.pick((1, 1, 2, -1, 3))
    bounds = g.extent(x, -1) if g.chance(0.4) else f"{start}, {start + size * step}, {step}"
    result = g.let(f"torch.arange({bounds}{g.maybe(0.3, dtype=[f'torch.{g.other_type()}'])})")
    for _ in range(g.integer(1, 3)):
        number, symbol = g.number(result), g.pick(("+", "-", "*", "//", "//", "%", "%", "/", "<"))
        steps = (f"{result} {symbol} {number}", f"({number}) {symbol} {result}", f"{result}.clamp({number})")
        result = g.let(g.pick((*steps, steps[0]))) if g.chance(0.7) else g.about(result, "elementwise")
    if result.dtype == "int64" and g.chance(0.4):
        return g.let(f"{x}[..., {g.let(f'{result} % {size}') if g.chance(0.5) else result}]")
    return result
