"""Any program as a backend. The settings of its one configuration hold the command."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from backends.protocol import Backend
from corpus.calls import Calls, ReproRequest
from corpus.failure import Failure
from corpus.python_source import block, literal

NAME = "command"
FILES = {"{model}": "model.onnx", "{inputs}": "inputs.npz", "{outputs}": "outputs.npz"}


def _word(text: str) -> str:
    parts = filter(None, re.split(f"({'|'.join(map(re.escape, FILES))})", text))
    return (
        " + ".join(f'f"{{folder}}/{FILES[each]}"' if each in FILES else literal(each) for each in parts)
        or '""'
    )


def _calls(request: ReproRequest) -> Iterator[Calls]:
    model, inputs, outputs = map(_word, FILES)
    command = block("[", map(_word, request.settings["command"]), "]")
    lines = [
        f"np.savez({inputs}, **{request.feed})",
        block("subprocess.run(", [command, f"cwd={literal(request.settings['folder'])}", "check=True"], ")"),
        *(
            f"{y} = np.load({outputs})[{literal(name)}]"
            for y, name in zip(request.outputs, request.case.graph.outputs)
        ),
    ]
    saving = f"folder = tempfile.mkdtemp()\nonnx.save(model, {model})"
    yield request.calls("import subprocess\nimport tempfile", saving, "\n".join(lines))


def _as_its_own(failure: Failure) -> Failure:
    """The runner reports in its own exception what the program has said, or how it has died."""
    message = failure.message.removeprefix("RuntimeError: ")
    is_crash = message.startswith("the command ends with SIG")
    message = (
        re.sub("^NotImplementedError: ", "refused: ", message) if message == failure.message else message
    )
    return replace(failure, message=message, kind="crash" if is_crash else failure.kind)


#: It reads a model and its inputs, and writes the outputs.
BACKEND = Backend(
    name=NAME,
    package=NAME,
    runner=Path(__file__).with_name("runner.py"),
    calls=_calls,
    amend=_as_its_own,
    refusals=r"\Arefused: ",
    slow=True,
    packs=True,
)
#: It only says by its exit status whether a model fails. So it acts as a rewriter that changes nothing.
BY_EXIT_STATUS = Backend(
    name=NAME,
    package="onnx",
    runner=Path(__file__).with_name("exit_runner.py"),
    refusals="(?!)",
    rewriter=True,
)
