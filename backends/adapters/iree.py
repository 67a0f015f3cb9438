"""IREE: its ONNX importer (torch-mlir) and `llvm-cpu`, at the lowest and the highest optimization level."""

from backends.protocol import RUNNERS, TOOLS, Backend

# Only the cause that the runner puts first is read: the MLIR in the log may hold any words.
_REFUSALS = (
    r"failed to legalize operation 'torch\.",  # no lowering for this operator, or for this form of it
    r"(?i:not (yet |currently )?(supported|implemented)|unsupported|unimplemented|only supports?)",
)

BACKENDS = [
    Backend(
        name="iree",
        package="iree-base-compiler",
        requirements=("iree-base-runtime{version}",),
        runner=RUNNERS / "run_iree.py",
        tools=TOOLS / "iree_tools.py",
        configs={"O0": {"level": "O0"}, "O3": {"level": "O3"}},
        refusals=rf"\A.*({'|'.join(_REFUSALS)})",
        packs=True,
        issue_template="iree",
        home="https://github.com/iree-org/iree",
    )
]
