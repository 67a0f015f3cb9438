"""Check or reduce a user's own PyTorch module, at several input sizes."""

import os
import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from corpus.errors import UserError, unknown
from corpus.failure import Failure
from corpus.files import read_program
from corpus.finding import Finding
from corpus.graph import Array, Feed, Graph
from corpus.program import Program
from fuzz.findings import programs
from fuzz.judging.judge import Status
from fuzz.judging.program_judge import ProgramJudge, ProgramVerdict
from fuzz.programs.outline import Outline
from fuzz.user_models.explaining import named
from fuzz.user_models.sizes import Sizes, words
from fuzz.user_models.subject import ModelFault, evaluated
from oracles.value import Invalid, NoVerdict
from reports.terminal import Terminal
from reports.wording import gist

_LARGEST = 4096
_STAGES = {"import": "in export", "compile": "in compilation", "run": "when run"}


def is_module(text: str) -> bool:
    return bool(re.search(r"\.py(:\w*)?$", text))


def user_program(text: str) -> Program:
    """The program that FILE.py or FILE.py:FUNCTION names."""
    stem, _, function = text.rpartition(".py:") if ".py:" in text else (text.removesuffix(".py"), "", "")
    path = Path(f"{stem}.py")
    if not path.is_file():
        raise UserError(f"{path} does not exist")
    source = read_program(path).source.rstrip() + "\n"
    if function not in ("", "build"):
        if not re.search(rf"\b{function}\b", source):
            raise UserError(f"cannot use {path}: it has no function {function}")
        # The function may itself call one that is named `build`.
        renamed = re.sub(r"(?<![\w.])build(?=\()", "other_build", source)
        source = f"{renamed}\n\nbuild = {function}\n"
    return Program(source, str(path.absolute()), os.getcwd())


def _outputs_of(graph: Graph, feed: Feed) -> tuple[list[Array], bool]:
    """A real model may have operators that only `onnx.reference` knows."""
    try:
        values = evaluated(graph, feed, lambda node, operands: None).values
    except ModelFault as fault:
        sort = Invalid if fault.invalid else NoVerdict
        raise sort(f"the exported model is at fault in {named(fault.node)}: {fault}") from fault
    if not values.keys() >= graph.outputs.keys():
        raise NoVerdict("it has an unknown operator")
    return [values[name] for name in graph.outputs], False


class ModuleCheck:
    """After `run`, `failed` has the program with its calls, and the verdict on its first failure."""

    def __init__(self, program: Program, judge: ProgramJudge, terminal: Terminal) -> None:
        self._program, self._judge, self._say = program, judge, terminal.say
        self._dimensions: dict[str, dict[str, Any]] = {}
        self.failed: tuple[Program, ProgramVerdict] | None = None
        judge.evaluator = _outputs_of
        judge.session.start(warm_up=False)
        terminal.started(judge.target.label, judge.session.version)

    def _ask(self, request: str, **arguments: Any) -> Any:
        reply = self._judge.session.ask(request, program=asdict(self._program), **arguments)
        if reply.failure:
            raise UserError(f"cannot use {Path(self._program.path).name}: {gist(reply.failure.message, 300)}")
        return next(iter(reply.result.values()))

    def _at_sizes(self, sizes: Sequence[Sizes]) -> Program:
        if not self._dimensions:
            return self._program
        calls = [{"sizes": each} for each in self._ask("resizing", sizes=list(sizes))]
        return replace(self._program, source=f"{self._program.source}\n\nCALLS = {calls!r}\n")

    def run(self, asked: Sequence[Sizes], until_failure: bool = False) -> Status:
        self._dimensions = self._ask("dimensions")
        eager = self._judge.is_defined(self._program)
        if eager.invalid:
            raise UserError(f"the module itself fails on its example: {gist(eager.reason, 300)}")
        if eager.reason:
            self._say(f"No verdict: PyTorch does not define the result, since {eager.reason}.", "bold yellow")
            return "undecided"
        sizes, statuses = self._sizes(asked), list[Status]()
        for config in self._judge.configs:
            if not (until_failure and self.failed):
                statuses.append(self._config(config, sizes))
        if "failed" in statuses:
            self._say("FAILED.", "bold red")
            return "failed"
        if "passed" not in statuses:
            self._say("No verdict.", "bold yellow")
            return statuses[0]
        self._say(f"Passed{'' if len(set(statuses)) == 1 else ' where it is supported'}.", "bold green")
        return "passed"

    def _sizes(self, asked: Sequence[Sizes]) -> list[Sizes]:
        """The example's sizes, then each dimension smaller and larger, as far as eager mode can run them."""
        if wrong := sorted(asked[0].keys() - self._dimensions.keys()):
            raise unknown("dimension", wrong[0], self._dimensions)
        example = {name: each["size"] for name, each in self._dimensions.items()}
        wanted = [example | each for each in asked]
        for name, each in self._dimensions.items():
            # torch.export specializes on the sizes 0 and 1, unless the dimension's range includes them.
            size, least, most = each["size"], each["min"] or 2, each["max"]
            others = (size - 1, least, size + 1, 2 * size + 1, min(most or 0, _LARGEST))
            wanted += [{**example, name: n} for n in others if least <= n <= (most or n)]
        sizes = [example]
        for each in wanted:
            if each in sizes:
                continue
            if reason := self._judge.is_defined(self._at_sizes([each])).reason:
                self._say(f"Eager mode fails {self._at(each)}, so that is left out: {gist(reason)}")
            else:
                sizes.append(each)
        return sizes

    def _at(self, sizes: Sizes) -> str:
        return f"at {words(sizes)}" if sizes else "on the example"

    def _config(self, config: str, sizes: list[Sizes]) -> Status:
        program = self._at_sizes(sizes)
        # A static compiler compiles anew for each size.
        verdict = self._judge(program, config, limit=self._judge.session.timeout * len(sizes))
        if not (failure := verdict.failure):
            agrees = f"agrees with eager mode {'; '.join(map(self._at, sizes))}"
            self._say(f"{config}: {f'no verdict, since {verdict.reason}' if verdict.reason else agrees}.")
            return verdict.status
        at = sizes[min(failure.input_set, len(sizes) - 1)]
        when = f" {self._at(at)}" if failure.stage == "run" else ""
        verb = "fails" if verdict.status == "failed" else "refuses the module"
        self._say(f"{config}: {verb} {_STAGES[failure.stage]}{when}: {gist(failure.message, 400)}")
        explain = self._judge.backend.explain
        if words := explain and explain(failure.message, failure.log):
            self._say(f"    {words}")
        if overflow := self._overflow(failure, at):
            self._say(f"    {overflow}")
        elif node := not self.failed and self._locate(failure, self._at_sizes([at])):
            self._say(f"    The first node that goes wrong: {node}")
        if failure.stage == "import":
            self._say("    The module does not export as it is, so the compiler was not tried.")
        if verdict.status == "failed":
            self.failed = self.failed or (program, verdict)
        return verdict.status

    def _overflow(self, failure: Failure, sizes: Sizes) -> str | None:
        """Explain an overflow: ExecuTorch plans memory for the example's size if a dimension has no `max`."""
        if "resize a bounded tensor" not in failure.log:
            return None
        for name, each in self._dimensions.items():
            if each["max"] is None and sizes[name] > each["size"]:
                return (
                    f"The input {each['input']!r} has room for {each['shape']}, the size of "
                    f"the example, because its dimension {name!r} (axis {each['axis']}) has no max. To cure "
                    f"it, export with torch.export.Dim({name.replace('.', '_')!r}, max=N), where N is the "
                    f"largest size that you need: at least {sizes[name]} here."
                )
        return None

    def _locate(self, failure: Failure, program: Program) -> str | None:
        """Bisect the exported graph for the first wrong node. None if that graph does not fail alike."""
        if failure.stage == "import" or failure.kind == "timeout":
            return None
        nodes = self._judge.session.ask("steps", program=asdict(program)).result.get("steps")

        def fails(count: int) -> bool:
            return self._judge(program, failure.config, nodes=count).fails_like(failure)

        if not nodes or not fails(len(nodes)):
            return None
        return str(nodes[bisect_left(range(1, len(nodes)), True, key=fails)])


def checked(judge: ProgramJudge, program: Program, verdict: ProgramVerdict) -> Finding[Program]:
    """The finding that holds the user's file as it is."""
    finding = programs.as_it_is(judge, program, verdict)
    programs.investigate(finding, judge, program)
    finding.notes["origin"] = "This is the file that was checked, with its own names."
    return finding


def reduced(
    judge: ProgramJudge, program: Program, verdict: ProgramVerdict, stop: Callable[[], bool]
) -> Finding[Program]:
    """Minimize the file's own statements if it is that plain, and else the operators that it exports to."""
    failure = verdict.failure
    assert failure
    sources = [outline.source] if (outline := Outline.parse(program.source)) else []
    flat = judge.session.ask("flattened", program=asdict(program), call=failure.input_set)
    for source in sources + list(flat.result.values()):
        again = judge(Program(source), failure.config)
        if again.fails_like(failure):
            finding = programs.minimized(judge, Program(source), again, stop)
            programs.investigate(finding, judge)
            return finding
    return checked(judge, program, verdict)
