"""XLA's CPU compiler, through `jax.jit`."""

from collections.abc import Iterator
from pathlib import Path

from backends.jax.function import translate
from backends.protocol import Backend
from backends.support import Support
from corpus.calls import Calls, ReproRequest
from corpus.front_ends import JaxFunction

_ONE_THREAD = {"XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false", "NPROC": "1"}


def _calls(request: ReproRequest) -> Iterator[Calls]:
    if request.settings:
        return
    run = f"{request.results} = jax.jit(model)({', '.join(request.inputs)})"
    yield request.calls("import jax", 'jax.config.update("jax_enable_x64", True)', run)


BACKEND = Backend(
    name="xla",
    package="jax",
    requirements=("jaxlib{version}",),
    runner=Path(__file__).with_name("runner.py"),
    tools=Path(__file__).with_name("tools.py"),
    calls=_calls,
    translate=translate,
    translates_to=JaxFunction,
    control_settings={"jit": False},
    slow=True,
    large_every=8,
    supports=Support(dynamic_sizes=False),
    refusals=r"NotImplementedError|UNIMPLEMENTED",
    environment={"JAX_PLATFORMS": "cpu", **_ONE_THREAD},
    issue_template="jax",
    home="https://github.com/jax-ml/jax",
)
