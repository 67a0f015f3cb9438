"""What the optimizers that take an ONNX model and return one have in common."""

from pathlib import Path

from backends.protocol import Backend

# A rewriter can leave alone what it does not know, so it has little reason to refuse a valid model.
# The last wording comes from onnxsim's own copy of ONNX, which is older than the newest opset.
_REFUSALS = r"(?i)\A.*(not (yet )?(supported|implemented)|unsupported|Unrecognized attribute: (?!onnxsim))"


def rewriter(folder: Path, repository: str, folds_with: str, packs: bool = False) -> Backend:
    """The backend whose runner and tools are in `folder`, which has the name of its package."""
    return Backend(
        name=folder.name,
        package=folder.name,
        requirements=("onnxruntime",),  # repros need it where onnx.reference fails
        runner=folder / "runner.py",
        tools=folder / "tools.py",
        rewriter=True,
        refusals=_REFUSALS,
        environment={"ORT_DISABLE_TELEMETRY": "1"} if folds_with == "onnxruntime" else {},
        folds_with=folds_with,
        packs=packs,
        home=f"https://github.com/{repository}",
    )
