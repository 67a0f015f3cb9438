"""`fuzz passes`, and the check of a pass that `--aim` names."""

from collections.abc import Generator
from contextlib import closing
from typing import Annotated

from typer import Option

from backends.host.targets import Target
from corpus.errors import UserError, spelled, unknown
from fuzz.cli import flags
from fuzz.judging.judge import Judge
from fuzz.judging.passes import Passes, passes_on
from fuzz.judging.program_judge import ProgramJudge
from fuzz.programs.session import START_LIMIT
from fuzz.strategies.generator import CaseGenerator
from fuzz.strategies.options import Options

_SAMPLES = 12
# Compilers such as IREE choose further passes for these.
_KERNELS = ("MatMul", "Conv", "ReduceSum", "Softmax", "MaxPool", "Pad")


def _samples(target: Target) -> Generator[Passes, None, None]:
    """The passes that run on a trivial model, and then on some others."""
    if target.backend.programs and target.backend.programs.watches:
        with ProgramJudge(target, START_LIMIT) as program_judge:
            yield from (program_judge.passes(config=each) for each in program_judge.configs)
        return
    with Judge.open(target, START_LIMIT) as judge:
        if not (first := passes_on(judge)):
            raise UserError(f"{target.backend.name} cannot say which of its passes change a model")
        yield first
        cases = CaseGenerator(Options.checked(_KERNELS, dtypes=["float32"], opset=17, max_nodes=4), 0)
        yield from (passes_on(judge, cases[index]) for index in range(_SAMPLES))


def pass_named(name: str, target: Target) -> str:
    """The compiler's own spelling of the name."""
    names: set[str] = set()
    with closing(_samples(target)) as samples:
        for each in samples:
            names.update(each)
            if found := spelled(name.strip(), names):
                return found
    raise UserError(f"{unknown('pass', name, names)}\nTo list them: fuzz passes --backend {target.spec}")


def passes(
    backend: Annotated[
        str, Option(metavar="SPEC", help="NAME, NAME==VERSION or NAME@PYTHON.")
    ] = "onnxruntime",
    config: flags.ConfigFile = None,
) -> None:
    """List a compiler's passes, by the names that run --aim takes."""
    names = {name for each in _samples(flags.target(backend, config)) for name in each}
    print("\n".join(sorted(names, key=str.lower)))
