"""Compare a PyTorch backend with eager mode on a user's own module, at several input sizes."""

import json
import os
import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from backends import pytorch
from backends.host.session import Outcome, Session
from backends.host.targets import Target
from backends.protocol import Settings
from corpus.dtypes import is_float
from corpus.errors import UserError, unknown
from corpus.failure import Failure
from corpus.graph import Array
from corpus.proto import from_model
from fuzz.judging.judge import Status
from fuzz.user_models.audit import excess
from fuzz.user_models.explaining import named
from fuzz.user_models.subject import ModelFault, evaluated
from reports.terminal import Terminal
from reports.wording import gist

BACKENDS = ("executorch", "torch-compile", "torch-eager", "torch-onnx")
Sizes = dict[str, int]
_LARGEST = 4096
# The limit for `excess`. Kernels that approximate on purpose give some tens, and a 0.1% error thousands.
_WRONG = 300
_STAGES = {"import": "in export", "compile": "in compilation", "run": "when run"}


def is_module(text: str) -> bool:
    return bool(re.search(r"\.py(:\w*)?$", text))


def module_session(target: Target, timeout: float) -> Session:
    """A session with the backend's interpreter and refusal messages, but with the runner for modules."""
    if target.backend.name not in BACKENDS:
        raise UserError(f"{target.backend.name} takes no PyTorch module; these do: {', '.join(BACKENDS)}")
    runner = Path(pytorch.__file__).with_name("module_runner.py")
    backend = replace(target.backend, runner=runner, translate=None, rewriter=False)
    configs = {"dynamo": {}} if backend.name == "torch-onnx" else target.configs
    return Session(replace(target, backend=backend, configs=configs), timeout)


class ModuleCheck:
    def __init__(self, text: str, session: Session, terminal: Terminal) -> None:
        path, _, function = text.partition(".py:") if ".py:" in text else (text.removesuffix(".py"), "", "")
        self._path, self._function = Path(f"{path}.py"), function or "build"
        if not self._path.is_file():
            raise UserError(f"{self._path} does not exist")
        self._session, self._say = session, terminal.say
        self._dimensions: dict[str, dict[str, Any]] = {}
        self._inputs: dict[str, list[int]] = {}
        session.start(warm_up=False)
        terminal.started(session.target.label, session.version)

    def _run(
        self, backend: str, sizes: Sequence[Sizes], settings: Settings | None = None, nodes: int = 0
    ) -> Outcome:
        self._session.start(warm_up=False)
        where = {"path": str(self._path.absolute()), "function": self._function, "folder": os.getcwd()}
        request = json.dumps({**where, "backend": backend, "nodes": nodes}).encode()
        feeds = [{"sizes": np.array(list(each.values()), np.int64)} for each in sizes]
        # A static compiler compiles anew for each size.
        outcome = self._session.run(request, feeds, settings or {}, self._session.timeout * len(sizes))
        return _on_reference(outcome) if backend == "torch-onnx" else outcome

    def run(self, dims: Mapping[str, int]) -> Status:
        described = self._run("describe", [{}])
        if described.failure:
            raise UserError(f"cannot use {self._path}: {gist(described.failure.message, 300)}")
        facts = json.loads(described.outputs[0][0].tobytes())
        self._dimensions, self._inputs = facts["dimensions"], facts["inputs"]
        sizes = self._sizes(dims)
        once, twice = (self._run("torch-eager", sizes[:1]).outputs[0] for _ in range(2))
        if not all(np.array_equal(a, b, equal_nan=True) for a, b in zip(once, twice)):
            self._say("No verdict: eager mode gives another result each time.", "bold yellow")
            return "undecided"
        statuses = [self._config(name, each, sizes) for name, each in self._session.target.configs.items()]
        if "failed" in statuses:
            self._say("FAILED.", "bold red")
            return "failed"
        if "passed" not in statuses:
            self._say("No verdict.", "bold yellow")
            return statuses[0]
        self._say(f"Passed{'' if len(set(statuses)) == 1 else ' where it is supported'}.", "bold green")
        return "passed"

    def _sizes(self, dims: Mapping[str, int]) -> list[Sizes]:
        """The example's sizes, then each dimension smaller and larger, as far as eager mode can run them."""
        if wrong := sorted(dims.keys() - self._dimensions.keys()):
            raise unknown("dimension", wrong[0], self._dimensions)
        example = {name: each["size"] for name, each in self._dimensions.items()}
        wanted = [example, {**example, **dims}]
        for name, each in self._dimensions.items():
            # torch.export specializes on the sizes 0 and 1, unless the dimension's range includes them.
            size, least, most = each["size"], each["min"] or 2, each["max"]
            others = (size - 1, least, size + 1, 2 * size + 1, min(most or 0, _LARGEST))
            wanted += [{**example, name: n} for n in others if least <= n <= (most or n)]
        sizes: list[Sizes] = []
        for each in wanted:
            if each in sizes:
                continue
            if not (failure := self._run("torch-eager", [each]).failure):
                sizes.append(each)
            elif not sizes:
                raise UserError(f"the module itself fails on its example: {gist(failure.message, 300)}")
            else:
                self._say(f"Eager mode fails {self._at(each)}, so that is left out: {gist(failure.message)}")
        return sizes

    def _at(self, sizes: Sizes) -> str:
        return f"at {', '.join(f'{k}={v}' for k, v in sizes.items())}" if sizes else "on the example"

    def _config(self, config: str, settings: Settings, sizes: list[Sizes]) -> Status:
        outcome = self._run(self._session.backend.name, sizes, settings)
        failure = self._failure(outcome, sizes)
        if not failure:
            self._say(f"{config}: agrees with eager mode {'; '.join(map(self._at, sizes))}.")
            return "passed"
        at = sizes[failure.input_set]
        when = f" {self._at(at)}" if failure.stage == "run" else ""
        verb = "refuses the module" if outcome.refused and not failure.is_wrong_result else "fails"
        self._say(f"{config}: {verb} {_STAGES[failure.stage]}{when}: {gist(failure.message, 400)}")
        explain = self._session.backend.explain
        if words := explain and explain(failure.message, failure.log):
            self._say(f"    {words}")
        if overflow := self._overflow(failure, at):
            self._say(f"    {overflow}")
        elif node := self._locate(failure, settings, at):
            self._say(f"    The first node that goes wrong: {node}")
        if failure.stage == "import" and not outcome.refused:
            self._say(
                "    The module does not export with these dynamic shapes, so the compiler was not tried."
            )
            return "undecided"
        return "failed" if verb == "fails" else "unsupported"

    def _overflow(self, failure: Failure, sizes: Sizes) -> str | None:
        """Explain an overflow: ExecuTorch plans memory for the example's size if a dimension has no `max`."""
        if "resize a bounded tensor" not in failure.log:
            return None
        for name, each in self._dimensions.items():
            if each["max"] is None and sizes[name] > each["size"]:
                return (
                    f"The input {each['input']!r} has room for {self._inputs[each['input']]}, the size of "
                    f"the example, because its dimension {name!r} (axis {each['axis']}) has no max. To cure "
                    f"it, export with torch.export.Dim({name.replace('.', '_')!r}, max=N), where N is the "
                    f"largest size that you need: at least {sizes[name]} here."
                )
        return None

    def _failure(self, outcome: Outcome, sizes: Sequence[Sizes], nodes: int = 0) -> Failure | None:
        for index, (at, actual) in enumerate(zip(sizes, outcome.outputs)):
            eager = self._run("torch-eager", [at], nodes=nodes).outputs
            others = [self._run(mode, [at], nodes=nodes).outputs for mode in ("float64", "nudged")]
            if eager and (wrong := _difference(eager[0], [each[0] for each in others if each], actual)):
                return Failure(wrong[0], "run", wrong[1], input_set=index)
        return outcome.failure

    def _locate(self, failure: Failure, settings: Settings, at: Sizes) -> str | None:
        """Bisect the exported graph for the first wrong node. None if that graph does not fail alike."""
        if failure.stage == "import" or failure.kind == "timeout":
            return None
        listed = self._run("steps", [{}])
        nodes = json.loads(listed.outputs[0][0].tobytes()) if listed.outputs else []

        def fails(count: int) -> bool:
            found = self._failure(self._run(self._session.backend.name, [at], settings, count), [at], count)
            return found is not None and found.signature == failure.signature

        if not nodes or not fails(len(nodes)):
            return None
        return str(nodes[bisect_left(range(1, len(nodes)), True, key=fails)])


def _on_reference(exported: Outcome) -> Outcome:
    """Evaluate the exported model on our reference, so that no runtime's bug is blamed on the exporter."""
    result = replace(exported, outputs=[])
    for index, (data, *inputs) in enumerate(exported.outputs):
        graph = from_model(onnx.load_from_string(data.tobytes()))
        try:
            values = evaluated(graph, dict(zip(graph.inputs, inputs)), lambda node, operands: None).values
        except ModelFault as fault:
            message = f"the exported model is invalid at {named(fault.node)}: {fault}"
            return replace(result, failure=Failure("invalid-model", "run", message, input_set=index))
        if not values.keys() >= graph.outputs.keys():
            message = "no reference can evaluate the exported model"
            return replace(result, failure=Failure("error", "import", message), refused=True)
        result.outputs.append([values[name] for name in graph.outputs])
    return result


def _difference(
    eager: Sequence[Array], others: Sequence[Sequence[Array]], actual: Sequence[Array]
) -> tuple[str, str] | None:
    """`others` are eager mode's results in float64 and on nudged inputs, which show what rounding can do."""
    if len(actual) != len(eager):
        return "shape", f"{len(actual)} outputs instead of {len(eager)}"
    for index, (right, got) in enumerate(zip(eager, actual)):
        variants = [each[index] for each in others if len(each) == len(eager)]
        if any(each.shape != right.shape for each in variants):
            continue
        if got.dtype != right.dtype and right.ndim:  # a plain number has no type to keep
            return "dtype", f"output {index} is {got.dtype}, and {right.dtype} in eager mode"
        if got.shape != right.shape:
            message = f"output {index} has shape {list(got.shape)}, and {list(right.shape)} in eager mode"
            return "shape", message
        got = got.astype(right.dtype)
        if is_float(right.dtype):
            sounds = [each.astype(right.dtype) for each in variants] or [right]
            wrong = min(excess(right, sound, got) for sound in sounds) > _WRONG
        else:
            wrong = bool(np.any(np.logical_and.reduce([got != right, *(each == right for each in variants)])))
        if wrong:
            with np.errstate(all="ignore"):
                gap = np.where(got == right, 0, np.abs(got.astype(np.float64) - right))
            at = np.unravel_index(np.argmax(np.where(np.isnan(got) & np.isnan(right), 0, gap)), right.shape)
            place = f"output {index}{list(map(int, at)) or ''}"
            return "value", f"{place} is {got[at]!s}, and {right[at]!s} in eager mode"
    return None
