"""A compiler that is ready to run cases. It lives in a child process, so a crash costs only a new fork."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Self

import onnx

from backends.host import child
from backends.host.process import Died, Process, Stopped, TimedOut
from backends.host.targets import Target
from backends.host.trivial import USUAL_OPSET, Trivial, trivial_case, trivial_within, trivials_within
from backends.protocol import Settings
from corpus.errors import UserError
from corpus.failure import Failure
from corpus.graph import Array, Feed

_START_LIMIT = 600.0
_Header = dict[str, Any]
_Message = tuple[_Header, list[Array]]


@dataclass
class Outcome:
    """The outputs for each input set that ran, or a rewriter's model, and the failure if there was one."""

    outputs: list[list[Array]] = field(default_factory=list)
    rewritten: bytes | None = None
    failure: Failure | None = None
    refused: bool = False
    passes: Mapping[str, bool] = field(default_factory=dict)  # of a watched run


class Session:
    def __init__(self, target: Target, timeout: float, stop: Callable[[], bool] = lambda: False) -> None:
        self.target, self.backend, self.timeout, self.stop = target, target.backend, timeout, stop
        self.versions: dict[str, str] = {}
        self.forks = False  # whether the child can be forked, which makes a restart almost free
        self.refuses_trivial = False  # if so, its refusal at another opset says nothing of that opset
        self._process: Process | None = None
        self._starts_warm = False  # whether restarts skip the warm-up, as it is quick and allows no fork
        self._warms_up = True  # false if the runner is not one that has to compile the trivial model
        self._refused_versions: dict[tuple[int, int, str], bool] = {}  # by IR version, opset and settings

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> str:
        process, self._process = self._process, None
        return process.close() if process else ""

    @property
    def version(self) -> str:
        return self.versions.get(self.backend.package, "unknown")

    def start(self, warm_up: bool = True) -> Process:
        """Load the compiler and have it compile one trivial model.

        The first compile is slow, so this keeps it out of the cases' time limits. It also tells a broken
        installation from a compiler that supports few operators.
        """
        if self._process:
            return self._process
        self._warms_up = self._warms_up and warm_up
        backend, warm_up = self.backend, self._warms_up and not self._starts_warm
        self._process = process = Process(
            [self.target.python, child.__file__], self.target.environment, self.stop
        )
        others = [re.split(r"[^\w.-]", each)[0] for each in backend.requirements]
        packages = [backend.package, *others, "onnx", "numpy"]
        runner = Path(backend.runner).absolute()
        setup = {"runner": str(runner), "packages": packages, "memory": self.target.memory}
        replies, failure = self._exchange({"do": "start", **setup})
        loaded, remedy = time.monotonic(), self.target.remedy
        if not failure:
            self.versions = replies[0][0]["versions"]
            failure, remedy = self._try_out(warm_up)
        if failure:
            self.close()
            reason = " ".join(f"{failure.message} {failure.log[-300:] * (failure.kind == 'crash')}".split())
            problem = f"{self.target.spec} cannot start: {reason[:500]}"
            raise UserError(f"{problem}\nTo fix it: {remedy}")
        if not warm_up:
            return process
        replies, failure = self._exchange({"do": "keep"})
        if not failure:
            self.forks = replies[0][0]["keeps"]
            if self.forks:
                process.fork()
            self._starts_warm = not self.forks and time.monotonic() - loaded < self.timeout / 8
        return process

    def _try_out(self, warm_up: bool) -> tuple[Failure | None, str]:
        """The failure that shows the loaded compiler to be unusable, if there is one, and its remedy."""
        backend, trivial = self.backend, trivial_within(self.target.supports)
        case, types = trivial or trivial_case(USUAL_OPSET)
        encoded = backend.front_end.encode(case, lambda: types)
        if backend.program:
            self.versions |= self.tool("versions", encoded, case.inputs, {}) or {}
        # An occasional configuration may start threads, which would keep the child from being forked.
        for config, settings in self.target.usual_configs.items() if warm_up and trivial else ():
            outcome = self._run(encoded, case.inputs, settings, _START_LIMIT)
            if outcome.refused and self.target.is_users_program:  # which shows that it runs
                self.refuses_trivial = True
            elif failure := outcome.failure:
                self._check_settings(config, settings)
                ours = settings in backend.configs.values() or self.target.is_users_program
                remedy = f"correct the settings of {config!r} under 'configs' in the config file"
                return failure, self.target.remedy if ours else remedy
        return None, self.target.remedy

    def renew(self) -> Process:
        """Go on in a fresh copy of the compiler, which no earlier case has damaged."""
        if self._process and not self._process.renew():
            self.close()
        return self.start()

    def _check_settings(self, config: str, settings: Settings) -> None:
        """Raise if a configuration does not fit the parameters of the runner's `build`."""
        request = {"do": "parameters", "loader": self.backend.front_end.loader}
        for reply, _ in self._exchange(request)[0] if self._process else ():
            strange = [f"an unknown setting {name!r}" for name in settings if name not in reply["names"]]
            missing = [f"no value for {name!r}" for name in reply["required"] if name not in settings]
            if faults := missing if reply["any"] else strange + missing:
                self.close()
                takes = f"{self.backend.name} takes {', '.join(reply['names']) or 'no settings'}"
                raise UserError(f"the configuration {config!r} under 'configs' has {faults[0]}; {takes}")

    def script_failure(self, script: str, files: Mapping[str, bytes], limit: float) -> Failure | None:
        """Run `script`, one of the `files`, in a fresh copy of the compiler, and return its failure."""
        process = self.renew()
        for name, data in files.items():
            (process.folder / name).write_bytes(data)
        _, failure = self._exchange({"do": "script", "path": str(process.folder / script)}, limit=limit)
        if not process.renew():
            self.close()
        return failure

    def run(
        self, encoded: bytes, inputs: Sequence[Feed], settings: Settings, limit: float | None = None
    ) -> Outcome:
        """Compile once, and run on each input set."""
        outcome = self._run(encoded, inputs, settings, limit)
        if outcome.failure and outcome.failure.kind == "error" and not outcome.refused:
            outcome.refused = self._refuses_version(encoded, settings)
        return outcome

    def run_watched(self, encoded: bytes, inputs: Sequence[Feed], settings: Settings) -> Outcome:
        """Through the tool `watched`. Its log is not the usual one, so a failure must be run again."""
        return self._run(encoded, inputs, settings, None, self._tools)

    @cached_property
    def _tools(self) -> _Header:
        return {"tools": str(Path(self.backend.tools or "").absolute())}

    def _refuses_version(self, encoded: bytes, settings: Settings) -> bool:
        """Whether the compiler takes no model of this opset and IR version, in whatever words it says so.

        The trivial model must pass at the usual opset. Here it must fail with two of the operators that
        the compiler claims, since one may have a bug.
        """
        if not (self._warms_up and self.backend.front_end.reads_onnx):
            return False
        model = onnx.load_from_string(encoded)
        opset = next(
            (each.version for each in model.opset_import if each.domain in ("", "ai.onnx")), USUAL_OPSET
        )

        def fails(trivial: Trivial, ir_version: int = 0) -> bool:
            case, _ = trivial
            case.model.ir_version = ir_version or case.model.ir_version
            failure = self._run(case.model.SerializeToString(), case.inputs, settings, None).failure
            return bool(failure and failure.kind == "error")

        key = (model.ir_version, opset, repr(settings))
        if key not in self._refused_versions:
            supports = self.target.supports
            usual, pair = trivial_within(supports), list(islice(trivials_within(supports, opset), 2))
            both_fail = len(pair) == 2 and all(fails(each, model.ir_version) for each in pair)
            self._refused_versions[key] = both_fail and usual is not None and not fails(usual)
        return self._refused_versions[key]

    def _run(
        self,
        encoded: bytes,
        inputs: Sequence[Feed],
        settings: Settings,
        limit: float | None,
        more: _Header | None = None,
    ) -> Outcome:
        self.start()
        header, arrays = self._request("run", encoded, inputs, settings)
        count = 1 if self.backend.rewriter else 1 + len(inputs)
        replies, failure = self._exchange(header | (more or {}), arrays, count, limit or self.timeout)
        outcome = Outcome([outputs for _, outputs in replies[1:]])
        if failure:
            failure = self.backend.amend(failure) if self.backend.amend else failure
            outcome.failure = replace(failure, input_set=len(outcome.outputs)).without(self.backend.noise)
            outcome.refused = self.refuses(failure)
        elif self.backend.rewriter:
            outcome.rewritten = replies[0][1][0].tobytes()
        else:
            outcome.passes = replies[0][0]["passes"] or {}
        return outcome

    def log(self) -> str:
        """What the compiler has printed since the last request began."""
        return _printable(self._process.log()) if self._process else ""

    def refuses(self, failure: Failure) -> bool:
        """Whether the compiler said, in its own words, that it does not support the case."""
        words = f"{failure.message}\n{failure.log}"
        patterns = self.backend.refusals, self.target.refusals
        return failure.kind in ("error", "crash") and any(re.search(each, words) for each in patterns)

    def lacks(self, encoded: bytes, inputs: Sequence[Feed]) -> str | bool:
        """Predict a failure with the adapter's `lacks` tool. If the tool fails, the compiler likely will."""
        replies = self._call("lacks", encoded, inputs, {}, self.timeout / 4)
        return (replies[0] or False) if replies else True

    def tool(self, name: str, encoded: bytes, inputs: Sequence[Feed], settings: Settings) -> Any:
        """Call a function of the adapter's tools. None if there is no such function, or if it fails."""
        return next(iter(self._call(name, encoded, inputs, settings, self.timeout)), None)

    def _call(
        self, name: str, encoded: bytes, inputs: Sequence[Feed], settings: Settings, limit: float
    ) -> list[Any]:
        if not self.backend.tools:
            return [None]
        self.start()
        header, arrays = self._request("tool", encoded, inputs[:1], settings)
        header |= {"name": name, **self._tools}
        replies, _ = self._exchange(header, arrays, limit=limit)
        return [reply["result"] for reply, _ in replies]

    def _request(self, action: str, encoded: bytes, inputs: Sequence[Feed], settings: Settings) -> _Message:
        header = {"do": action, "loader": self.backend.front_end.loader, "settings": dict(settings)}
        arrays = [child.as_array(encoded), *(array for feed in inputs for array in feed.values())]
        return {**header, "inputs": len(inputs[0]), "sets": len(inputs)}, arrays

    def _exchange(
        self, header: _Header, arrays: Sequence[Array] = (), count: int = 1, limit: float = _START_LIMIT
    ) -> tuple[list[_Message], Failure | None]:
        """Send a request. Return its `count` replies, or the replies that came before a failure."""
        process, replies = self._process, list[_Message]()
        assert process
        try:
            process.send(header, arrays, limit)
            while len(replies) < count:
                reply = process.receive()
                if "error" in reply[0]:
                    message, frames = _printable(reply[0]["error"]), reply[0]["frames"]
                    importing = any(function == "import_model" for *_, function in frames)
                    stage = "run" if replies else "import" if importing else "compile"
                    log, place = _printable(process.log()), _place(*frames[-1])
                    return replies, Failure("error", stage, message, log=log, place=place)
                replies.append(reply)
        except (Died, TimedOut) as error:
            log = _printable(process.log())
            ending = (isinstance(error, Died) and process.renew()) or self.close()
            stage = "run" if replies else "import" if " in import_model\n" in log else "compile"
            if isinstance(error, TimedOut):
                return replies, Failure("timeout", stage, f"no answer within {limit:g} seconds", log=log)
            return replies, Failure("crash", stage, f"the process died with {ending}", log=log)
        except (Stopped, KeyboardInterrupt):
            self.close()
            raise
        return replies, None


def _place(path: str, line: int, function: str) -> str:
    """Describe a stack frame if it lies in an installed package, and not in our own runner."""
    _, installed, within = path.rpartition("site-packages/")
    ours = path.startswith(str(Path(__file__).parents[1]))
    return _printable(f"{within}:{line}, in {function}") if installed and not ours else ""


def _printable(text: str) -> str:
    """Remove colour codes and the control characters that would act on a terminal."""
    return re.sub(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "", text).strip()
