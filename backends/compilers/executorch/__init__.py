"""ExecuTorch's runtime, with its portable kernels and with XNNPACK."""

import re
from dataclasses import replace
from pathlib import Path

from backends.protocol import Backend, Programs
from backends.pytorch import calls
from backends.pytorch.exporting import DECOMPOSED, EXPORT
from backends.pytorch.module import translate
from backends.pytorch.refusals import EAGER, TRACING, our_range, screen_traced
from corpus.failure import Failure

# Error 0x10 is named NotSupported, but a wrongly planned buffer gives it too. So these match the log instead.
_REFUSALS = (
    r"Missing operator",
    r"Missing out variants",
    r"is not (in Core ATen opset|Aten Canonical)",
    r"Unhandled dtype|Expect input tensor to be 3-D or 4-D",
    r"op_log_softmax\.cpp:\d+\] Check failed \(false\)",  # the kernel's branch for every type but float32
    r"Padding values must be non-negative|(Input|Grid) must be 4D|This operator is not implemented",
    r"(?i:not (yet |currently )?supported|unsupported (dtype|type)|only supports?)",
    r"These operators are taking Tensor inputs with mismatched dtypes",
)

# From runtime/core/error.h.
_CODES = {
    0x01: "an internal error",
    0x02: "the runtime is in the wrong state for this call",
    0x10: "the operation is not supported here, which is also said of a tensor that cannot be resized",
    0x11: "the operation is not implemented",
    0x12: "a kernel or the method rejected an argument",
    0x13: "a value has the wrong type",
    0x14: "the runtime has no kernel for an operator",
    0x20: "something that the program needs, such as a delegate, was not found",
    0x21: "memory could not be allocated",
    0x22: "a resource could not be accessed",
    0x23: "the program is not valid",
    0x24: "the program's external data is not valid",
    0x25: "the runtime is out of resources",
    0x30: "the delegate does not accept what was compiled for it",
    0x31: "the delegate could not allocate memory",
    0x32: "the delegate's handle is not valid",
}


def _with_cause(failure: Failure) -> Failure:
    """The runtime's exceptions have only a code, which most faults share. Its log says what went wrong."""
    cause = re.search(r"(?m)^\[\w+\.(?:cpp|h):\d+\] (.*(?i:fail|attempted|missing|unhandled).*)", failure.log)
    if cause and failure.kind == "error" and "0x" in failure.message:
        return replace(failure, message=f"{cause[1].strip()}\n{failure.message}")
    if cause := re.search(r"schema\.json:[\d: ]+error: (.*)", failure.log):
        return replace(failure, message=f"flatc: {cause[1]}\n{failure.message}")
    return our_range(failure)


def explain(message: str, log: str) -> str | None:
    # Some messages print the code in decimal after "0x:".
    found = re.search(r"(?i)error:? +0x(:?)([0-9a-f]+)", message)
    code = found and int(found[2], 10 if found[1] and found[2].isdigit() else 16)
    if code not in _CODES:
        return None
    words = [f"Error {code:#x} means: {_CODES[code]}."]
    if kernel := re.search(r"KernelCall failed at instruction \S+ in operator (\S+):", log):
        words.append(f"The kernel is {kernel[1]}.")
    if which := re.search(r"Error resizing tensor at input (\d+)", log):
        words.append(f"Input {which[1]} does not fit.")
    if bound := re.search(r"resize a bounded tensor with a \D*(\d+) elements to (\d+)", log):
        words.append(
            f"A tensor has room for {bound[1]} elements and needs {bound[2]}. Memory is planned at export, "
            "so each dynamic dimension needs a `max` that covers its largest size."
        )
    elif "resize a static tensor" in log:
        words.append("A tensor whose shape was fixed at export was given another shape.")
    return " ".join(words)


def _source(xnnpack: bool) -> str:
    partitioner = "from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner\n"
    delegate = ", partitioner=[XnnpackPartitioner()]" * xnnpack
    return f"""{partitioner * xnnpack}from executorch.exir import to_edge_transform_and_lower
from executorch.extension.pybindings.portable_lib import _unsafe_reset_threadpool
from executorch.runtime import Runtime
{EXPORT}
lowered = to_edge_transform_and_lower(exported{delegate}).to_executorch()
_unsafe_reset_threadpool(1)
program = Runtime.get().load_program(lowered.buffer)
method = program.load_method("forward")
compiled = lambda *inputs: method.execute([each.contiguous() for each in inputs])"""


_CONFIGS = {"portable": {"xnnpack": False}, "xnnpack": {"xnnpack": True}}

BACKEND = Backend(
    name="executorch",
    package="executorch",
    requirements=("torch",),
    runner=Path(__file__).with_name("runner.py"),
    calls=calls.executorch,
    tools=Path(__file__).with_name("tools.py"),
    translate=translate,
    slow=True,
    configs=_CONFIGS,
    programs=Programs(source=_source, configs=_CONFIGS, control=DECOMPOSED),
    refusals="|".join((*EAGER, *TRACING, *_REFUSALS)),
    packs=True,
    screen=screen_traced,
    control="torch-eager",
    control_settings={"xnnpack": False, "only_pytorch": True},
    family="pytorch",
    amend=_with_cause,
    explain=explain,
    issue_template="executorch",
    home="https://github.com/pytorch/executorch",
)
