"""`torch.compile` with Inductor, at fixed and at symbolic sizes."""

from dataclasses import replace
from pathlib import Path

from backends.compilers import torch_eager
from backends.compilers.torch_compile.programs import PROGRAMS
from backends.pytorch import calls
from backends.pytorch.refusals import EAGER, TRACING, screen_traced

BACKEND = replace(
    torch_eager.BACKEND,
    name="torch-compile",
    runner=Path(__file__).with_name("runner.py"),
    calls=calls.compiled,
    tools=Path(__file__).with_name("tools.py"),
    slow=True,
    configs={"static": {"dynamic": False}, "dynamic": {"dynamic": True}},
    # Dynamo may decline with symbolic sizes what it traces with fixed ones.
    independent_configs=True,
    refusals="|".join(EAGER + TRACING),
    # The second variable skips a trial build for each of the processor's instruction sets at every start.
    environment={"TORCHINDUCTOR_COMPILE_THREADS": "1", "TORCHINDUCTOR_VEC_ISA_OK": "1"},
    packs=True,
    recompiles=True,
    screen=screen_traced,
    control="torch-eager",
    programs=PROGRAMS,
)
