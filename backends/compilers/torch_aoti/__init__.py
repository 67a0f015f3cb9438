"""AOTInductor: `torch.export`, and then Inductor with a wrapper in C++."""

from dataclasses import replace
from pathlib import Path

from backends.compilers import torch_compile
from backends.protocol import Programs
from backends.pytorch import calls
from backends.pytorch.exporting import EXPORT
from backends.pytorch.refusals import our_range

_SOURCE = f"""{EXPORT}
package = torch._inductor.aoti_load_package(torch._inductor.aoti_compile_and_package(exported))
compiled = lambda *inputs: torch.utils._pytree.tree_leaves(package(*inputs))"""

BACKEND = replace(
    torch_compile.BACKEND,
    name="torch-aoti",
    runner=Path(__file__).with_name("runner.py"),
    calls=calls.ahead_of_time,
    tools=None,
    configs={"default": {}},
    recompiles=False,
    amend=our_range,
    programs=Programs(source=lambda: _SOURCE, refusals=torch_compile.PROGRAMS.refusals),
)
