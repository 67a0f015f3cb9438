"""Apache TVM: the Relax ONNX importer and LLVM, without and with fusion."""

from pathlib import Path

from backends.compilers.tvm.calls import calls
from backends.occasions import has_work_to_share
from backends.protocol import FURTHER_TYPES, Backend, Programs
from backends.pytorch.exporting import DECOMPOSED, EXPORT
from corpus.microsoft import MICROSOFT

_REFUSALS = (
    r"OpNotImplemented|NotImplementedError",
    r"(?i:not (yet |currently )?(supported|implemented)|unsupported|does not support)",
    r"(?i:only supports?|supports only|supported only|\bonly .*\bsupported)",
    r"requires a statically (known|typed)|must be a [Cc]onstant|must be 1 for Relax",
    r"mask index should be in shape of|ndim of ShapeExpr is expected to a real number",
    r"cannot import an input whose static shape is unknown|is unknown at compile time",
    r"cannot handle ShapeExpr inputs|Dynamic Tile requires known|currently requires a compile-time",
    r"requires the input \w+ to have \w+ dtype|unknown intrinsic|Missing outputs during conversion",
    r"must have the same datatype for both operands|gamma and beta shapes do not match",
    r"power only applies to float|no value in Constant|Cannot decide (min|max)_value",
    r"datatype should be one of",
    # An operator that has no lowering for these shapes, such as a broadcast of a symbolic size.
    r"CodeGenVM cannot emit this Relax operator directly",
    r"ScatterND op requires the updates tensor .* R\.shape\(\[[^\]]*[a-z]",
    r"Reshape (requires the input new shape to be Shape|expects the input tensor to have known shape)",
    r"symbolic extent that cannot be proven|Cannot broadcast symbolic dimension",
)
_SOURCE = f"""import tvm
from tvm.relax.frontend.torch import from_exported_program
{EXPORT}
module = from_exported_program(exported)
machine = tvm.relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())
def compiled(*inputs):
    results = machine["main"](*(tvm.runtime.tensor(each.numpy()) for each in inputs))
    return [each.numpy() for each in results]"""

BACKEND = Backend(
    name="tvm",
    package="apache-tvm",
    runner=Path(__file__).with_name("runner.py"),
    calls=calls,
    tools=Path(__file__).with_name("tools.py"),
    slow=True,
    imports_alone=True,
    configs={
        "unfused": {"fuse": False},
        "fused": {"fuse": True},
        "host": {"fuse": True, "llvm": {"mcpu": "native"}},
    },
    occasional={"host": has_work_to_share},
    domains=(MICROSOFT,),
    types=FURTHER_TYPES,
    large_every=8,
    refusals="|".join(_REFUSALS),
    environment={"TVM_NUM_THREADS": "1"},
    programs=Programs(source=lambda: _SOURCE, control=DECOMPOSED, by_default=False, requirements=("torch",)),
    issue_template="tvm",
    home="https://github.com/apache/tvm",
)
