"""Write a case as the source of a JAX function."""

import re
import textwrap

import backends.jax.operators  # noqa: F401
from backends.jax.registry import FORMS, jax_type
from backends.protocol import Unsupported
from backends.translation.writer import Translation
from corpus.case import Case
from corpus.dtypes import DType
from corpus.front_ends import Types
from corpus.python_source import Writer


class _ToJax(Translation):
    library, module, forms = "JAX", "jnp", FORMS

    def type_name(self, dtype: DType) -> str:
        return jax_type(dtype)

    def cast(self, code: str, dtype: DType) -> str:
        return f"{code}.astype({jax_type(dtype)})"


def translate(case: Case, types: Types) -> str:
    """The function `model`, which takes the inputs in order and returns a tuple.

    Its constants stand within it, so that XLA sees their values.
    """
    code, writer = _ToJax(case, types), Writer()
    constants = [
        f"{name} = {writer.array(array).replace('np.', 'jnp.')}" for name, array in code.constants.items()
    ]
    if writer.large:
        raise Unsupported("JAX has no form for a constant that is too large to print")
    returned = code.tidy(f"({''.join(f'{each}, ' for each in code.results)})")
    body = textwrap.indent("\n".join([*constants, *code.statements, f"return {returned}"]), "    ")
    imports = {"jnp": "import jax.numpy as jnp\n", "lax": "from jax import lax\n"}
    head = "".join(line for name, line in imports.items() if re.search(rf"\b{name}\.", body))
    return f"import jax\n{head}\n\ndef model({', '.join(code.parameters)}):\n{body}\n"
