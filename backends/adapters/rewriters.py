"""The optimizers that take an ONNX model and return one, each with its default settings."""

from backends.protocol import RUNNERS, TOOLS, Backend

# A rewriter can leave alone what it does not know, so it has little reason to refuse a valid model.
# The last is onnxsim's own copy of ONNX, which is older than the newest opset.
_REFUSALS = r"(?i)\A.*(not (yet )?(supported|implemented)|unsupported|Unrecognized attribute: (?!onnxsim))"

BACKENDS = [
    Backend(
        name=name,
        package=name,
        requirements=("onnxruntime",),
        runner=RUNNERS / f"run_{name}.py",
        tools=TOOLS / f"{name}_tools.py",
        rewriter=True,
        refusals=_REFUSALS,
        environment={"ORT_DISABLE_TELEMETRY": "1"} if folder == "onnxruntime" else {},
        folds_with=folder,
        packs=name == "onnxsim",
        home=f"https://github.com/{repository}",
    )
    # None of them installs ONNX Runtime. Two fold with it, and repros need it where onnx.reference fails.
    for name, repository, folder in (
        ("onnxsim", "onnxsim/onnxsim", "onnxruntime"),
        ("onnxslim", "inisis/OnnxSlim", "onnxruntime"),
        ("onnxscript", "microsoft/onnxscript", "onnx-reference"),
    )
]
