"""PyTorch's eager mode, which the other PyTorch backends are compared with."""

from pathlib import Path

from backends.protocol import Backend, Programs
from backends.pytorch import calls
from backends.pytorch.module import translate
from backends.pytorch.refusals import EAGER

# Batch and instance norm raise this for a tensor without channels or samples, which they need not support.
_EMPTY_NORM = r"select\(\): index 0 out of range for tensor of size \[0\]"

BACKEND = Backend(
    name="torch-eager",
    package="torch",
    runner=Path(__file__).with_name("runner.py"),
    calls=calls.eager,
    translate=translate,
    refusals="|".join((*EAGER, _EMPTY_NORM)),
    family="pytorch",
    # Eager mode is itself the reference for programs, so only a result that changes between runs can fail.
    programs=Programs(source=lambda: "compiled = model", effects=True, by_default=False),
    issue_template="pytorch",
    home="https://github.com/pytorch/pytorch",
)
