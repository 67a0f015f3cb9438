from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)


def build(
    function: Callable, example_inputs: list[np.ndarray], jit: bool = True, disabled: Sequence[str] = ()
) -> Callable:
    options = {"xla_disable_hlo_passes": ",".join(disabled)} if disabled else None
    compiled = jax.jit(function, compiler_options=options) if jit else function
    return lambda inputs: [np.array(each) for each in compiled(*map(jnp.asarray, inputs))]
