"""Transcendental functions and activations."""

from backends.jax.registry import form, same_name, template
from backends.translation.expressions import Tensor, call, need

same_name("jnp", "Exp Log Sqrt Expm1 Log1p Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh")
same_name("jax.nn", "Relu Sigmoid Softplus Mish")
template(Erf="lax.erf({})", Softsign="jax.nn.soft_sign({})", HardSwish="jax.nn.hard_swish({})")

form("LeakyRelu")(lambda x, alpha=0.01: call("jax.nn.leaky_relu", x, alpha))
form("PRelu")(lambda x, slope: f"jnp.where({x} < 0, {x} * {slope}, {x})")
form("ThresholdedRelu")(lambda x, alpha=1.0: f"jnp.where({x} > {alpha}, {x}, 0)")
form("Elu")(lambda x, alpha=1.0: call("jax.nn.elu", x, alpha))
form("Celu")(lambda x, alpha=1.0: call("jax.nn.celu", x, alpha))
form("HardSigmoid")(lambda x, alpha=0.2, beta=0.5: f"jnp.clip({x} * {alpha} + {beta}, 0, 1)")
form("Gelu")(lambda x, approximate="none": call("jax.nn.gelu", x, approximate=approximate == "tanh"))


@form("Selu")
def selu(
    x: Tensor, alpha: float = 1.67326319217681884765625, gamma: float = 1.05070102214813232421875
) -> str:
    return f"jax.nn.elu({x}, {alpha}) * {gamma}"


@form("Swish")
def swish(x: Tensor, alpha: float = 1.0) -> str:
    return f"jax.nn.silu({x})" if alpha == 1 else f"{x} * jax.nn.sigmoid({x} * {alpha})"


form("SwiGLU")(lambda a, b, alpha=1.0: f"{swish(a, alpha)} * {b}")


@form("Shrink")
def shrink(x: Tensor, bias: float = 0.0, lambd: float = 0.5) -> str:
    need(x.is_float, "Shrink of integers")
    return f"jnp.where({x} < {-lambd}, {x} + {bias}, jnp.where({x} > {lambd}, {x} - {bias}, 0))"
