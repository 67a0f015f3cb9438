"""OpenCV's dnn module, with its own engine."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from backends.protocol import Backend, Unsupported
from corpus.calls import Calls, ReproRequest
from corpus.case import Case
from corpus.failure import Failure
from corpus.graph import TensorType
from corpus.python_source import literal

_REFUSALS = (
    r"(?i:not (yet |currently )?(supported|implemented)|unsupported|only supports?|supports .* only)",
    r"(?i:only .* supported|supports only)|the only solution for now|Unknown reduction",
    r"Resize: (sizes must be NC|\w+ must have 4)|Tensor \w must be n-dimensional",
    # Most layers state what they take as an assertion that names a type, a rank, a length or a batch size.
    # One that counts a layer's operands, or compares two shapes, calls a valid model malformed.
    # BitShift's two checks are exceptions, since its source says that it does not broadcast in general.
    r"== CV_(\d+B?[FSU]|Bool)\b|func != nullptr|!tab\[\d\]\.empty|isScalarShift|shift\.size == input\.size",
    r"\.dims (==|[<>]=?) [1-9]\b|(?<!puts|lobs)\.size(\(\)|\[0\]) == [1-9]\b",
)


def _cause_first(failure: Failure) -> Failure:
    """The place of an error and the whole signature of its function come before its words."""
    logged = re.search(r"(?s)error '(OpenCV.*?)\n' occurred|(Unsupported operations:\s+\S+)", failure.log)
    text = logged[1] or logged[2] if logged and "cannot be loaded" in failure.message else failure.message
    parts = re.search(r"(?s)/(\w+(?:\.\w+)+:\d+): error: \([^)]*\) (.*)", text)
    if not parts:
        return replace(failure, message=" ".join(text.split()))
    words = " ".join(re.sub(r"in function '.*'|(?m:^>( :$)?)", "", parts[2]).split())
    words = re.sub(
        r"^layer '.*?' \(\w+\): |(?<=forward)\(\)|\.(?=[A-Z][a-z])",
        lambda each: ". " * (each[0] == "."),
        words,
    )
    # A check has its condition in quotes, after its own words if it has any.
    if check := re.fullmatch(r"(.*?)[.:]? ?(?:\(expected: '(.*?)'\),|'([^']*)') where (.*)", words):
        own, condition = check[1].strip(". "), check[2] or check[3]
        words = f"{own}. Expected {condition}" if own else f"Assertion failed: {condition}"
        words += f". Here {check[4]}"
    elif "Assertion failed" in text:
        words = f"Assertion failed: {words}"
    return replace(failure, message=f"{words.rstrip('. ')}. Raised at {parts[1]}.")


def _screen(case: Case, types: Mapping[str, TensorType]) -> None:
    if any(node.attrs.get("training_mode") for node in case.graph.walk()):
        raise Unsupported("the dnn module is made for inference, and has no training mode")


def _screen_values(case: Case, types: Mapping[str, TensorType]) -> None:
    if any(kind.dtype == "float64" for kind in types.values()):
        raise Unsupported("many layers take float64, but compute it in float32")


def _calls(request: ReproRequest) -> Iterator[Calls]:
    if request.settings:
        return
    graph = request.case.graph
    compile = "net = cv2.dnn.readNetFromONNX(np.frombuffer(model.SerializeToString(), np.uint8))"
    run = [
        f"net.setInput({f'cv2.Mat({x}, wrap_channels=False)' if array.ndim == 3 else x}, {literal(name)})"
        for x, (name, array) in zip(request.inputs, request.case.inputs[0].items())
    ]
    run.append(f"{request.results} = net.forward({literal(list(graph.outputs))})")
    yield request.calls("import cv2", compile, "\n".join(run))
    if request.failure.stage == "import":
        logs = "cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_INFO)  # which names the cause"
        yield request.calls("import cv2", f"{logs}\n{compile}\nassert not net.empty()", "\n".join(run))


BACKEND = Backend(
    name="opencv",
    package="opencv-python-headless",
    runner=Path(__file__).with_name("runner.py"),
    tools=Path(__file__).with_name("tools.py"),
    calls=_calls,
    lossy={"winograd": "computes 3x3 convolutions by Winograd's algorithm, which rounds more"},
    defaults={},
    large_every=32,
    refusals="|".join(_REFUSALS),
    screen=_screen,
    screen_values=_screen_values,
    amend=_cause_first,
    issue_template="opencv",
    home="https://github.com/opencv/opencv",
)
