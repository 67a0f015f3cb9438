"""ONNX Runtime's CPU provider, with graph optimization off and fully on."""

from backends.protocol import RUNNERS, TOOLS, Backend

_REFUSALS = (
    r"NOT_IMPLEMENTED",
    r"Unsupported model IR version",
    r"only \*guarantees\* support for models stamped with official released",
    r"(?i:not (yet |currently )?(supported|implemented)|unsupported|only supports?|does not support)",
)

BACKENDS = [
    Backend(
        name="onnxruntime",
        package="onnxruntime",
        runner=RUNNERS / "run_onnxruntime.py",
        tools=TOOLS / "onnxruntime_tools.py",
        configs={"unoptimized": {"level": "ORT_DISABLE_ALL"}, "optimized": {"level": "ORT_ENABLE_ALL"}},
        refusals="|".join(_REFUSALS),
        environment={"ORT_DISABLE_TELEMETRY": "1"},
        issue_template="onnxruntime",
        home="https://github.com/microsoft/onnxruntime",
    )
]
