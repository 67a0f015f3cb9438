"""Convolutions and pools, with what precedes or follows them."""

from fuzz.strategies.builder import Tensor
from fuzz.strategies.disturb import Sketch, usual
from fuzz.strategies.fusions.matrices import ACTIVATIONS, batch_norm


def image(p: Sketch) -> Tensor:
    return p.operand(4, (3, 5))


def window(p: Sketch, x: Tensor) -> list[int]:
    return [max(1, min(size, most)) for size, most in zip(x.shape[2:], p.g.picks((1, 2, 3), x.rank))]


def conv(p: Sketch, x: Tensor, op: str = "Conv", maps: int = 0) -> Tensor:
    channels = x.shape[1]
    group = p.g.pick((1, 1, 1, max(channels, 1))) if not maps else 1
    maps = maps or group * p.g.pick((1, 2, 3))
    shape = (maps, channels // group) if op == "Conv" else (channels, maps // group)
    bias = p.weight(x, maps) if p.g.chance(0.6) else None
    return p(op, x, p.weight(x, *shape, *window(p, x)), bias, group=group)


def _any_conv(p: Sketch) -> Tensor:
    return conv(p, image(p), p.among("Conv", "Conv", "Conv", "ConvTranspose"))


def _per_channel(p: Sketch, op: str, x: Tensor) -> Tensor:
    return p(op, x, p.weight(x, *p.g.pick([(x.shape[1], *[1] * (x.rank - 2))] * 3 + [()])))


def _padded(p: Sketch, x: Tensor) -> Tensor:
    before, after = ([0, 0, *p.g.picks((1, 0, 1, 2), x.rank - 2)] for _ in range(2))
    return p("Pad", x, pads=before + after)


@usual("Conv Add Mul", weight=6)
def conv_affine(p: Sketch) -> None:
    y = _any_conv(p)
    for op in p.g.pick((["Add"], ["Mul"], ["Mul", "Add"], ["Add", "Mul"])):
        y = _per_channel(p, op, y)


@usual("Conv Add Mul")
def affine_conv(p: Sketch) -> None:
    x = _per_channel(p, "Mul", image(p))
    conv(p, _per_channel(p, "Add", x) if p.g.chance(0.6) else x)


@usual("Conv BatchNormalization", weight=3)
def conv_batch_norm(p: Sketch) -> None:
    batch_norm(p, _any_conv(p))


@usual("Conv", weight=3)
def conv_activation(p: Sketch) -> None:
    p.through(conv(p, image(p)), *ACTIVATIONS)


@usual("Conv Add", weight=5)
def conv_residual(p: Sketch) -> None:
    """A Conv with a few groups gets no blocked layout, and so reaches another fusion."""
    x = image(p)
    if p.g.chance(0.5):
        x = p.like(x, (x.shape[0], 6, *x.shape[2:]))
        y = p("Conv", x, p.weight(x, 2, 3, *window(p, x)), p.weight(x, 2), group=2)
    else:
        y = conv(p, x)
    other = conv(p, p.like(y), maps=y.shape[1]) if p.g.chance(0.3) else p.like(y)
    y = p(p.among("Add", "Add", "Sum"), y, other)
    if p.g.chance(0.6):
        p.through(y, *ACTIVATIONS)


@usual("Conv Pad", weight=3)
def pad_conv(p: Sketch) -> None:
    x = _padded(p, image(p))
    conv(p, p.cast(x, p.g.type_among(p.g.types("Conv"))) if p.g.chance(0.15) else x)


@usual("MaxPool AveragePool Pad", weight=4)
def pad_pool(p: Sketch) -> None:
    x = _padded(p, image(p))
    p(p.among("MaxPool", "AveragePool"), x, kernel_shape=window(p, x))


@usual("Conv", weight=4)
def blocked_layout(p: Sketch) -> None:
    """If the channels are a multiple of the vector width, the nodes after a Conv get a blocked layout too."""
    y = conv(p, image(p), maps=p.g.pick((16, 16, 8, 32)))
    pools = ("MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool")
    for _ in range(p.g.integer(1, 2)):
        op = p.among(*pools, "Conv", "Resize", "BatchNormalization", "Concat", "Add", "Mul", "Transpose")
        if op in ("Concat", "Add", "Mul"):
            y = p(op, y, conv(p, y, maps=y.shape[1]) if p.g.chance(0.5) else y, axis=1)
        else:
            y = batch_norm(p, y) if op == "BatchNormalization" else p.through(y, op)


@usual("Conv GlobalAveragePool Sigmoid Mul", weight=1)
def squeeze_and_excite(p: Sketch) -> None:
    x = conv(p, image(p), maps=p.g.pick((2, 16)))
    p("Mul", x, p("Sigmoid", conv(p, p("GlobalAveragePool", x), maps=x.shape[1])))


@usual("Conv Transpose")
def channels_last(p: Sketch) -> None:
    x = image(p)
    y = conv(p, p("Transpose", x, perm=[0, x.rank - 1, *range(1, x.rank - 1)]))
    p("Transpose", y, perm=[0, *range(2, x.rank), 1])
