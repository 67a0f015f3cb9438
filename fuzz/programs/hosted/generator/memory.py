"""Forms for views, constants and writes."""

import math

from ...syntax import tuple_source
from .builder import Builder, Skip, Var, form

_OTHER_WIDTHS = {
    "float32": ("int32", "int16", "uint8"),
    "float64": ("int64", "int32"),
    "float16": ("int16", "uint8"),
    "bfloat16": ("int16",),
    "int64": ("int32", "int16", "uint8"),
    "int32": ("int16", "int64", "int8", "uint8"),
    "int16": ("int8", "int32"),
    "int8": ("uint8", "int16"),
    "uint8": ("int8", "int16", "int32"),
    "bool": ("uint8",),
}


def _range(g: Builder, size: int) -> str:
    cut = g.integer(1, max(size // 2, 1))
    return g.pick(
        (
            f"{cut}:",
            f":-{cut}",
            f"{cut}:",
            f":{cut}",
            "::2",
            "1::2",
            "1:-1",
            f"-{cut}:",
            "0:",
            ":",
            f":{size}",
        )
    )


def index(g: Builder, x: Var) -> str:
    """What stands between the brackets of a view."""
    parts = [
        _range(g, size) if g.chance(0.75) else str(g.integer(-size, size - 1))
        for size in x.shape[: g.integer(1, min(x.rank, 2))]
    ]
    return f"..., {_range(g, x.shape[-1])}" if x.rank > 1 and g.chance(0.25) else ", ".join(parts)


def view_of(g: Builder, x: Var) -> str:
    if not x.rank:
        return g.pick((f"{x}.view(1)", f"{x}[None]", f"{x}.expand(3)"))
    axis, other = g.axis(x), g.axis(x)
    size, order = x.shape[axis], g.random.sample(range(x.rank), x.rank)
    divisor = g.pick([each for each in range(1, size + 1) if size % each == 0])
    window = g.integer(1, min(size, 3))
    views = [
        *[f"{x}[{index(g, x)}]"] * 6,
        *[f"{x}.unfold({axis}, {window}, {g.integer(1, window + 2)})"] * 2,
        *[f"{x}.view(torch.{g.pick(_OTHER_WIDTHS[x.dtype])})"] * (2 - 2 * g.portable),
        f"{x}.narrow({axis}, {g.integer(0, size - 1)}, {g.integer(1, max(size // 2, 1))})",
        f"{x}.unflatten({axis}, ({divisor}, -1))",
        g.pick((f"{x}.view(-1)", f"{x}.reshape(-1)", f"{x}.flatten()", f"{x}.view({g.extents(x)})")),
        g.pick((f"{x}.unsqueeze({axis})", f"{x}.squeeze({axis})", f"{x}.detach()", f"{x}.contiguous()")),
        f"{x}.expand(2, *{x}.shape)",
        g.pick((f"{x}.split({-(-size // 2)}, {axis})", f"{x}.chunk(2, {axis})", f"{x}.unbind({axis})")),
    ]
    if x.rank > 1:
        views += [f"{x}.transpose({axis}, {other})", f"{x}.mT", f"{x}.permute({tuple_source(order)})"]
        views += [
            f"{x}.diagonal({g.integer(-1, 1)}, -2, -1)",
            f"{x}.select({axis}, {g.integer(0, size - 1)})",
        ]
    if x.name.startswith("x") and x.value.is_contiguous() and not (x.value.storage_offset() or g.n):
        step, count = g.integer(1, 3), math.prod(x.shape)
        views += [f"{x}.as_strided(({max(count // step - 1, 1)},), ({step},), {int(count > 1)})"]
    return g.pick(views)


@form("view", 8)
def view(g: Builder) -> Var:
    return g.let(view_of(g, g.tensor(lambda x: x.value.numel())))


@form("view")
def aliased_input(g: Builder) -> Var:
    """Two inputs that share their memory."""
    x = g.pick([each for each in g.pool if each.name.startswith("x") and each.rank and each.value.numel()])
    if g.portable or g.differentiates or x.value._version:
        raise Skip
    return g.passed(g.pick((*[f"{x}[{index(g, x)}]"] * 4, f"{x}.transpose(0, -1)", f"{x}", f"{x}.flatten()")))


def constant_like(g: Builder, x: Var) -> Var:
    dtype = x.dtype if g.chance(0.7) else g.other_type()
    typed, shape, fill = f"dtype=torch.{dtype}", g.extents(x), g.pick((0, 1, 1, 2, 3, 7))
    options = [
        *(f"torch.ones_like({x})", f"torch.zeros_like({x})", f"torch.full_like({x}, {g.number(x)})") * 2,
        *[f"torch.full({shape}, {fill}, {typed})"] * 3,
        f"torch.{g.pick(('ones', 'zeros'))}({shape}, {typed})",
        g.pick((f"{x}.new_ones({shape})", f"{x}.new_zeros({shape})", f"torch.tensor({fill}, {typed})")),
    ]
    if x.rank:
        last = g.extent(x, -1)
        options += [f"torch.arange({last}, {typed})", f"torch.full(({last},), {fill}, {typed})"]
    if x.rank > 1:
        options += [f"torch.eye({g.extent(x, -2)}, {g.extent(x, -1)}, {typed})"]
    return g.let(g.pick(options))


@form("constant")
def constant(g: Builder) -> Var:
    return constant_like(g, g.tensor())


@form("constant")
def with_constant(g: Builder) -> Var:
    """Arithmetic that a compiler may fold away."""
    x = g.tensor()
    operands = [x, constant_like(g, x)]
    first, second = operands if g.chance(0.7) else operands[::-1]
    return g.let(f"{first} {g.pick('**++-/')} {second}")


def same_again(g: Builder, x: Var) -> Var:
    """A new tensor with the elements of `x`, in their places or in others."""
    same = [f"{x}.clone()"] * 4 + [f"{x} * 1", f"{x} + 0", f"{x}.to(torch.{x.dtype}, copy=True)"]
    if x.rank:
        axis = g.axis(x)
        same += [
            f"{x}.flip({axis})",
            f"{x}.roll({g.pick((1, -1, 2, 0))}, {axis})",
            f"torch.cat([{x}], {axis})",
        ]
        same += [g.pick((f"F.pad({x}, (0, 0))", f"{x}.repeat({[1] * x.rank})", f"{x}.flip({axis})"))]
    if x.rank > 1 and x.shape[-1] == x.shape[-2]:
        same += [f"{x}.mT.clone()", f"{x}.mT.contiguous()"]
    return g.let(g.pick(same))


@form("constant")
def copy(g: Builder) -> Var:
    return same_again(g, g.tensor())


def partner(g: Builder, x: Var, numbers: bool = True) -> object:
    """A second operand that broadcasts to the shape of `x`."""
    choice = g.random.random()
    if choice < 0.25 and numbers:
        return g.number(x)
    if choice < 0.35:
        return constant_like(g, x)
    if choice < 0.45:
        return same_again(g, x)
    dtype = x.dtype if g.chance(0.85) else g.other_type()
    if choice < 0.6:
        return g.input([1 if g.chance(0.4) else each for each in x.shape[g.integer(0, x.rank) :]], dtype)
    return g.exactly(x.shape, dtype)


def _target(g: Builder) -> Var:
    """Often a view, whose base may have been read before and may be read again."""
    x = g.tensor(lambda each: each.value.numel() and not (g.portable and each.name.startswith("x")))
    return g.let(view_of(g, x)) if g.chance(0.45) else x


@form("write", 6)
def in_place(g: Builder) -> None:
    x = _target(g)
    if g.chance(0.5):
        unary = (
            "zero_()",
            "neg_()",
            "abs_()",
            "relu_()",
            "clamp_(min=1)",
            f"fill_({g.number(x)})",
            "cumsum_(0)",
        )
        g.do(f"{x}.{g.pick((*unary, *[f'mul_({g.pick((2, 3))})', 'add_(1)'] * 3))}")
    else:
        g.do(f"{x}.{g.pick(('add_', 'add_', 'mul_', 'sub_', 'copy_', 'copy_'))}({partner(g, x)})")


@form("write", 5)
def slice_assignment(g: Builder) -> None:
    x = g.array()
    where = index(g, x)
    if g.chance(0.2):
        return g.do(f"{x}[{where}] {g.pick(('=', '+=', '*='))} {g.number(x)}")
    if g.chance(0.5):
        value = g.let(f"{g.exactly(x.shape, x.dtype)}[{where}]")
    else:
        value = g.exactly(Var("", eval(f"x[{where}]", {"x": x.value})).shape, x.dtype)
    g.do(f"{x}[{where}] {g.pick(('=', '=', '=', '+='))} {value}")


@form("overlap")
@form("write", 3)
def from_itself(g: Builder) -> None:
    """A tensor is updated from a copy of its own elements, in other places."""
    x = g.array()
    lead, cut = g.pick(("", "", "..., ")), g.integer(1, 2)
    target, source = g.pick(((f"{cut}:", f":-{cut}"), (f":-{cut}", f"{cut}:"), (":", ":"), ("0", "-1")))
    value = same_again(g, g.let(f"{x}[{lead}{source}]") if source != ":" else x)
    g.do(f"{x}[{lead}{target}] {g.pick(('=', '=', '+='))} {value}")


def positions(g: Builder, x: Var, axis: int) -> Var:
    """Distinct indices along an axis, made in the graph or passed in."""
    size = x.shape[axis]
    if g.chance(0.5):
        made = g.let(f"torch.arange({g.pick((g.extent(x, axis), g.extent(x, axis), f'0, {size}, 2'))})")
        return g.let(f"{made}.flip(0)") if g.chance(0.2) else made
    return g.passed(f"torch.randperm({'n' if size == g.n else size})[:{g.pick((size, g.integer(1, size)))}]")


@form("write", 4)
def indexed_write(g: Builder) -> None:
    x = g.array()
    x = constant_like(g, x) if g.chance(0.3) else x
    axis, kind = g.integer(0, x.rank - 1), g.pick(("row", "row", "grid", "grid", "mask", "method", "scatter"))
    if kind == "mask":
        mask = g.let(f"{g.exactly(x.shape, x.dtype)} > 0")
        return g.do(g.pick((f"{x}[{mask}] = {g.number(x)}", f"{x}.masked_fill_({mask}, {g.number(x)})")))
    if kind == "grid" and x.rank > 1:
        rows, columns = positions(g, x, 0), positions(g, x, 1)
        grids = (f"{rows}[:, None], {columns}", f"{rows}[None, :], {columns}[:, None]", f"{rows}, {columns}")
        return g.do(f"{x}[{g.pick(grids)}] = {g.number(x)}")
    at = positions(g, x, axis)
    shape = [at.shape[0] if each == axis else size for each, size in enumerate(x.shape)]
    value = same_again(g, x) if shape == x.shape and g.chance(0.3) else g.exactly(shape, x.dtype)
    if kind == "scatter":
        spread = g.let(
            f"{at}.view({[-1 if each == axis else 1 for each in range(x.rank)]}).expand_as({value})"
        )
        return g.do(f"{x}.{g.pick(('scatter_', 'scatter_add_'))}({axis}, {spread}, {value})")
    if kind == "method":
        return g.do(f"{x}.{g.pick(('index_add_', 'index_copy_'))}({axis}, {at}, {value})")
    g.do(f"{x}[{':, ' * axis}{at}] {g.pick(('=', '=', '+='))} {value if g.chance(0.7) else g.number(x)}")


@form("write", 1)
def out_argument(g: Builder) -> None:
    target = _target(g)
    x = g.exactly(target.shape, target.dtype)
    g.do(f"torch.{g.pick(('add', 'mul', 'sub', 'maximum'))}({x}, {partner(g, x, False)}, out={target})")


@form("write", 1)
def new_layout(g: Builder) -> None:
    """The shape or the strides change in place, and the elements stay."""
    x = g.array()
    if g.portable and x.name.startswith("x"):
        raise Skip
    changes = (f"transpose_({g.axis(x)}, {g.axis(x)})", f"unsqueeze_({g.axis(x)})", "squeeze_()", "detach_()")
    g.do(f"{x}.{g.pick(changes)}")


@form("write", 1)
def foreach(g: Builder) -> None:
    x, y = _target(g), g.array()
    others = g.number(x) if g.chance(0.4) else f"[{partner(g, x, False)}, {partner(g, y, False)}]"
    g.do(f"torch._foreach_{g.pick(('add_', 'mul_', 'sub_', 'copy_'))}([{x}, {y}], {others})")
