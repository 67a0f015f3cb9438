"""Forms for the layers of `torch.nn`, with their parameters and buffers."""

from ...syntax import tuple_source
from .builder import Builder, Skip, Var, form

_ACTIVATIONS = (
    "ReLU() GELU() GELU('tanh') SiLU() Hardswish() LeakyReLU(0.2) ELU() Hardtanh(-2,1) ReLU6()".split()
)
_WEIGHTS = (".weight.data.normal_()", ".bias.data.normal_()")
_STATISTICS = (".running_mean.normal_()", ".running_var.uniform_(0.5, 2)")


def apply(g: Builder, x: Var, source: str, *setup: str) -> Var:
    """Under autocast, the layer computes in bfloat16."""
    typed = f".to(torch.{x.dtype})" * (x.dtype != "float32")
    layer = g.layer(f"torch.nn.{source}{typed}", *setup)
    if x.dtype == "float32" and "bfloat16" in g.limits.types and g.chance(0.06):
        g.do(f"with torch.autocast({x}.device.type, torch.bfloat16):\n    {g.name()} = {layer}({x})")
        return g.pool[-1]
    return g.let(f"{layer}({x})")


def image(g: Builder) -> tuple[Var, int]:
    """A batch with channels, and its number of spatial axes."""
    spatial = g.pick((1, 2, 2, 2, 2, 3))
    fitting = [each for each in g.pool if each.is_float and each.rank > 2 and each.value.numel()]
    if fitting and g.chance(0.6):
        return fitting[-1], fitting[-1].rank - 2
    shape = [g.integer(1, 2), g.pick((1, 2, 3, 4, 4, 8)), *(g.integer(3, 10) for _ in range(spatial))]
    return g.input(shape, g.float_type()), spatial


def _each(g: Builder, spatial: int, *values: int) -> str:
    return tuple_source([g.pick(values) for _ in range(spatial)]) if g.chance(0.3) else str(g.pick(values))


@form("layer", 3)
def convolution(g: Builder) -> Var:
    x, spatial = image(g)
    channels, transposed = x.shape[1], g.chance(0.25)
    groups = g.pick([1, 1, *(each for each in (2, channels) if channels % each == 0)])
    options = g.maybe(0.35, stride=[_each(g, spatial, 1, 2, 3)], dilation=[2], bias=[False])
    options += g.maybe(padding=[_each(g, spatial, 0, 1, 2), *["'same'"] * (not transposed)])
    modes = ["'reflect'", "'circular'", "'replicate'"]
    options += g.maybe(0.3, output_padding=[1]) if transposed else g.maybe(0.1, padding_mode=modes)
    sizes = f"{channels}, {groups * g.integer(1, 4)}, {_each(g, spatial, 1, 2, 3, 3)}"
    grouped = f", groups={groups}" * (groups > 1)
    return apply(g, x, f"Conv{'Transpose' * transposed}{spatial}d({sizes}{options}{grouped})")


@form("layer", 5)
def pool(g: Builder) -> Var:
    x, spatial = image(g)
    if g.chance(0.25):
        return g.let(
            f"F.adaptive_{g.pick(('avg', 'max'))}_pool{spatial}d({x}, {_each(g, spatial, 1, 2, 3, 5)})"
        )
    window = (
        f"{_each(g, spatial, 2, 3, 3, 4)}{g.maybe(stride=[_each(g, spatial, 1, 2, 3)], ceil_mode=[True])}"
    )
    window += g.maybe(0.35, padding=[1])
    if g.chance(0.4):
        return g.let(f"F.max_pool{spatial}d({x}, {window}{g.maybe(0.2, dilation=[2])})")
    options = g.maybe(0.25, count_include_pad=[False]) + g.maybe(0.1 * (spatial > 1), divisor_override=[3])
    return g.let(f"F.avg_pool{spatial}d({x}, {window}{options})")


def batch_norm(g: Builder, x: Var) -> Var:
    options = g.maybe(0.15, affine=[False], momentum=[None, 0.5], track_running_stats=[False])
    setup = _WEIGHTS * ("affine" not in options) + _STATISTICS * ("track" not in options)
    return apply(g, x, f"BatchNorm{max(x.rank - 2, 1)}d({x.shape[1]}{options})", *setup)


@form("layer", 3)
def norm(g: Builder) -> Var:
    x, spatial = image(g)
    channels = x.shape[1]
    if g.chance(0.4):
        return batch_norm(g, x)
    sources = [
        f"GroupNorm({g.pick([each for each in (1, 2, channels) if channels % each == 0])}, {channels})",
        f"LayerNorm({x.shape[-g.integer(1, 2) :]})",
        f"InstanceNorm{spatial}d({channels}, affine=True{g.maybe(track_running_stats=[True])})",
    ]
    return apply(g, x, g.pick(sources), *_WEIGHTS)


@form("layer", 3)
def resample(g: Builder) -> Var:
    x, spatial = image(g)
    smooth = [("linear", "bilinear", "trilinear")[spatial - 1], *["bicubic"] * (spatial == 2)]
    mode = g.pick(("nearest", "nearest-exact", "area", *smooth, smooth[0]))
    size = g.pick(
        (f"size={_each(g, spatial, 1, 2, 4, 7, 12)}", f"scale_factor={g.pick((2, 0.5, 1.5, 3, 1.25))}")
    )
    options = g.maybe(0.4, align_corners=[True]) if mode in smooth else ""
    return g.let(f"F.interpolate({x}, {size}, mode={mode!r}{options})")


def activated(g: Builder, x: Var) -> Var:
    return apply(g, x, g.pick(_ACTIVATIONS))


@form("layer", 1)
def activation(g: Builder) -> Var:
    return activated(g, g.floats())


def linear_of(g: Builder, x: Var) -> Var:
    return apply(g, x, f"Linear({x.shape[-1]}, {g.size()}{g.maybe(0.3, bias=[False])})")


@form("layer")
def linear(g: Builder) -> Var:
    return linear_of(g, g.floats())


@form("layer", 1)
def embedding(g: Builder) -> Var:
    rows, bag = g.integer(2, 9), g.chance(0.3)
    options = g.maybe(0.3, padding_idx=[0, -1], scale_grad_by_freq=[True])
    options += g.maybe(0.7 * bag, mode=["'sum'", "'max'"])
    layer = g.layer(f"torch.nn.Embedding{'Bag' * bag}({rows}, {g.size()}{options})")
    return g.let(f"{layer}({g.input(g.shape(2), 'int64', (0, rows - 1))})")


@form("layer", 1)
def loss(g: Builder) -> Var:
    x = g.floats(2)
    target = g.input(x.shape[:1], "int64", (0, x.shape[1] - 1))
    options = g.maybe(0.35, reduction=["'sum'", "'none'"], ignore_index=[0, 1], label_smoothing=[0.1])
    weights = f", {g.passed(f'torch.rand({x.shape[1]}, dtype=torch.{x.dtype})')}" if g.chance(0.3) else ""
    return g.let(f"F.cross_entropy({x}, {target}{weights}{options})")


@form("layer", 1)
def self_attention(g: Builder) -> Var:
    x = g.floats(3)
    heads = g.pick([each for each in (1, 2, 3) if x.shape[-1] % each == 0])
    layer = g.layer(
        f"torch.nn.MultiheadAttention({x.shape[-1]}, {heads}{g.maybe(batch_first=[True], bias=[False])})"
    )
    return g.let(f"{layer}({x}, {x}, {x}, need_weights=False)[0]")


@form("layer", 1)
def state(g: Builder) -> Var:
    """A buffer that each call updates, as a cache or a moving average is."""
    x = g.tensor()
    if g.portable or g.frozen or g.n in x.shape:
        raise Skip
    buffer = g.layer(f"torch.nn.Buffer(torch.ones({tuple_source(x.shape)}, dtype=torch.{x.dtype}))")
    before = g.let(g.pick((f"{buffer} + {x}", f"{buffer}.clone()", f"{buffer} * 2")))
    g.do(
        g.pick(
            (f"{buffer}.add_({x}.detach())", f"{buffer}.copy_({x}.detach())", f"{buffer} = {before}.detach()")
        )
    )
    return before
