"""Forms for what Dynamo must follow: arithmetic on sizes, control flow, and transforms of functions."""

from .arithmetic import SMOOTH
from .builder import Builder, Skip, Var, form

_ON_SIZES = (
    *("{} + {k}", "{} - {k}", "{k} - {}", "{} * {k}", "{} // {k}", "{} % {k}", "-{} // {k}", "-{} % {k}"),
    *("{} ** 2", "{} >> 1", "{} << 1", "{} & {k}", "{} | {k}", "{} ^ {k}", "{} // -{k}", "{} % -{k}"),
    *("min({}, {k})", "max({}, {k})", "abs({} - {k})", "int({} / {k})", "int({} * 0.7)", "int({} > {k})"),
    *("round({} / {k})", "round({}, {digits})", "round({} / {k}, {digits})", "divmod({}, {k})[{bit}]"),
    *("{} / {k}", "abs({}) ** 0.5", "float({})", "{} * 0.5 // 1", "{} * 1.5 % {k}", "int(bool({} % {k}))"),
    *(
        "math.floor({} / {k})",
        "math.ceil({} / {k})",
        "math.trunc(-{} / {k})",
        "math.sqrt({})",
        "2 ** ({} % 9)",
    ),
    *("math.log2({})", "{k} / {}", "{k} // {}", "{k} % {}", "{} ** -1", "({} > {k}) + 1", "{} * 0.1", "-{}"),
    *("{} - {other}", "{} // {other}", "{} % {other}", "{} / {other}", "max({}, {other})", "{} * {other}"),
)
_FUNCTION = """class {name}(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(v):
        return {forward}

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(inputs[0])

    @staticmethod
    def backward(ctx, gradient):
        return {backward}"""


def _size(g: Builder) -> str:
    """A new variable, computed from the length of an axis."""
    x = g.array()
    text, name = f"{x}.size({x.shape.index(g.n) if g.n in x.shape else g.axis(x)})", g.name("s")
    text = "k" if "k" in g.parameters and g.chance(0.4) else text
    for step in range(g.pick((1, 1, 2, 2, 3))):
        numbers = {"k": g.pick((2, 3, 4, 7, 10)), "digits": g.pick((-1, 0, 1)), "bit": g.integer(0, 1)}
        other = f"{x}.size({g.axis(x)})"
        text = g.pick(_ON_SIZES).format(f"({text})" if step else text, other=other, **numbers)
    g.do(f"{name} = {text}")
    return name


@form("size", 6)
def use_of_size(g: Builder) -> Var:
    size, x = _size(g), g.array()
    uses = [f"{x} {g.pick('+*-')} {size}", f"torch.full_like({x}, {size})"]
    uses += [
        g.pick((f"{x} {g.pick(('/', '//', '%', '>'))} {size}", f"torch.tensor({size})", f"{size} - {x}"))
    ]
    if isinstance(g.scope[size], int) and abs(g.scope[size]) < 500:
        uses += [f"{x}[:{size}]", f"{x}[..., {size}:]", f"{x}.roll({size}, 0)", f"F.pad({x}, (0, {size}))"]
        uses += [f"{x}.new_ones({size})", f"torch.arange({size})"] * (g.scope[size] >= 0)
    return g.let(g.pick(uses))


@form("size", 4)
def bare_numbers(g: Builder) -> None:
    """Numbers that are returned as they are cost little to compile, so there are several."""
    for _ in range(0 if g.portable else g.integer(2, 4)):
        g.numbers.append(_size(g))


@form("size", 1)
def scalar_argument(g: Builder) -> Var:
    if "k" not in g.parameters and not g.portable:
        g.scalar_input(g.pick((2, 3, 0.5, 2.0)))
    x = g.tensor()
    uses = (
        "{} * k",
        "{} + k",
        "{} / k",
        "{} ** k",
        "{}.clamp(max=k)",
        "{} % k",
        "{0}.add({0}, alpha=k)",
        "{} > k",
    )
    return g.let(g.pick(uses).format(x))


def _step(g: Builder, v: object) -> str:
    """A differentiable expression that keeps the shape."""
    return g.pick(
        (f"{v}.{g.pick(SMOOTH)}()", f"{v} * {v}", f"{v} * 3", f"{v} + 1", f"{v}.flip(0)", f"{v}.cumsum(0)")
    )


@form("control")
def branch(g: Builder) -> None:
    x, name = g.array(), g.name()
    tests = [f"{x}.size(0) {g.pick(('% 2 == 0', '> 4', '== 3', '// 2 < 2'))}"]
    tests += [] if g.portable else [f"{x}.sum() > 0", "self.training", *["k > 1"] * ("k" in g.parameters)]
    g.do(f"if {g.pick(tests)}:\n    {name} = {_step(g, x)}\nelse:\n    {name} = {_step(g, x)}")


@form("control")
def loop(g: Builder) -> None:
    x, name = g.array(), g.name()
    if x.shape[0] > 8:
        raise Skip
    if g.chance(0.5):
        g.do(f"{name} = {x}\nfor _ in range({g.integer(2, 3)}):\n    {name} = {_step(g, name)}")
    else:
        g.do(f"for i in range(1, {g.extent(x, 0)}):\n    {x}[i] {g.pick(('+=', '='))} {x}[i - 1] * 2")


@form("control")
def graph_break(g: Builder) -> None:
    if g.portable:
        raise Skip
    x = g.array()
    g.do("torch._dynamo.graph_break()") if g.chance(0.5) else g.let(f"{x} + {x}.max().item()")


@form("control")
def conditional(g: Builder) -> Var:
    x = g.floats()
    test = g.pick((f"{x}.sum() > 0", f"{x}.size(0) > 3"))
    return g.let(f"torch.cond({test}, lambda v: {_step(g, 'v')}, lambda v: {_step(g, 'v')}, ({x},))")


def _custom(g: Builder) -> str:
    """A function whose backward is not the derivative of its forward, so that it shows which of them ran."""
    name = g.name("Function")
    forward = g.pick(("v * 2", "v.sin()", "v.clone()", "v.abs()"))
    backward = g.pick(("gradient * 3", "-gradient", "gradient * ctx.saved_tensors[0]"))
    g.define(_FUNCTION.format(name=name, forward=forward, backward=backward))
    return f"{name}.apply"


@form("transform")
def custom_function(g: Builder) -> Var:
    return g.let(f"{_custom(g)}({g.floats()})")


@form("transform", 6)
def transform(g: Builder) -> Var:
    x = g.floats()
    if x.value.numel() > 64 or g.portable:
        raise Skip
    body = f"{_custom(g)}(v)" if g.chance(0.25) else f"({_step(g, 'v')})"
    body = f"({_step(g, body)})" if g.chance(0.5) else body
    scalar, whole = f"lambda v: {body}.sum()", f"lambda v: {body}"
    options = [
        *[f"torch.func.grad({scalar})({x})"] * 3,
        f"torch.func.vmap({whole}, {g.axis(x)})({x})",
        f"torch.func.vmap(torch.func.grad({scalar}))({x})",
        f"torch.func.{g.pick(('jacfwd', 'jacrev'))}({whole})({x})",
        f"torch.func.jvp({whole}, ({x},), (torch.ones_like({x}),))",
        f"torch.func.vjp({whole}, {x})[1](torch.ones_like({x}))",
        f"torch.func.hessian({scalar})({x})",
        f"torch.utils.checkpoint.checkpoint({whole}, {x}, use_reentrant=False)",
    ]
    return g.let(g.pick(options))
