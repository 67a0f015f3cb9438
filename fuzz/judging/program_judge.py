"""Put a PyTorch program to a compiler, and say what came of it."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import onnx

from backends.host.targets import Target
from backends.protocol import Settings
from corpus.errors import UserError
from corpus.failure import Failure
from corpus.graph import Array, Feed, Graph
from corpus.program import Program
from corpus.proto import from_model, invalidity
from fuzz.judging.judge import Status
from fuzz.programs.session import START_LIMIT, ProgramSession, Reply
from oracles.evaluate import apply
from oracles.value import Invalid, NoVerdict, Value

_RENEW_EVERY = 60  # compiles, since each leaves some memory behind
# This meets what is loaded only on first use: the patterns, the gradients and the C++ headers.
_TRIVIAL = Program("""import torch
class Model(torch.nn.Module):
    def forward(self, x):
        return (x @ x).relu() + x
def build():
    return Model(), (torch.ones(2, 2, requires_grad={}),)
""")


@dataclass(frozen=True)
class ProgramVerdict:
    """`failure` is also set for a refusal. `reason` says why there is no verdict, and `invalid` that eager
    mode itself fails. `driver` is the end of a repro, and `decided` a share of the elements. With the
    setting `watch`, `passes` says for each pass whether it changed the program.
    """

    status: Status
    failure: Failure | None = None
    driver: str = ""
    decided: float = 0.0
    reason: str = ""
    invalid: bool = False
    passes: Mapping[str, bool] = field(default_factory=dict)

    def fails_like(self, other: Failure) -> bool:
        return self.status == "failed" and bool(self.failure and self.failure.signature == other.signature)


class ProgramJudge:
    """Gives verdicts on one build of one compiler. `configs` are those that it has for programs."""

    def __init__(self, target: Target, timeout: float, stop: Callable[[], bool] = lambda: False) -> None:
        self.session = ProgramSession(target, timeout, stop, self._warm_up)
        assert target.backend.programs
        self.target, self.backend, self.programs = target, target.backend, target.backend.programs
        self.configs = self.session.target.configs
        self.first_config = next(iter(self.configs))
        #: Further settings that leave out the slowest steps, with the quickest first.
        self.shortcuts = list(filter(None, (self.programs.screen, self.programs.dry_run)))
        self.runs = 0
        #: What runs the model that an exporter returns.
        self.evaluator: Callable[[Graph, Feed], tuple[list[Array], bool]] = _node_by_node
        takes = {"device", "threads", *inspect.signature(self.programs.source).parameters}
        for config, settings in self.configs.items():
            if strange := sorted(settings.keys() - takes):
                problem = f"the configuration {config!r} under 'program_configs' has an unknown setting"
                raise UserError(
                    f"{problem} {strange[0]!r}; {self.backend.name} takes {', '.join(sorted(takes))}"
                )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.session.close()

    def _warm_up(self) -> Failure | None:
        """What a configuration loads on first use would otherwise count against each fork's time limit."""
        screen, first = self.programs.screen, self.configs[self.first_config]
        # A second thread would prevent forks.
        own = [each for each in self.programs.configs.values() if "threads" not in each]
        trials = [(False, first)]
        if screen:
            trials += [(True, {**first, **screen}), *((False, {**each, **screen}) for each in own)]
        else:
            trials += [(False, each) for each in own if each != first]
        for gradient, settings in trials:
            verdict = self._judge(Program(_TRIVIAL.source.format(gradient)), self._how(settings), START_LIMIT)
            if verdict.status != "passed":
                return verdict.failure or Failure("error", "run", verdict.reason)
        return None

    def _how(self, settings: Settings, source: str | None = None) -> dict[str, Any]:
        own = dict(settings)
        how = {"device": own.pop("device", "cpu"), "threads": own.pop("threads", 1)}
        return {**how, "effects": self.programs.effects, "source": source or self.programs.source(**own)}

    def __call__(
        self,
        program: Program,
        config: str | None = None,
        more: Settings | None = None,
        limit: float | None = None,
        nodes: int = 0,
    ) -> ProgramVerdict:
        """Judge one configuration, with `more` settings. `nodes` cuts the exported graph short."""
        config = config if config and config in self.configs else self.first_config
        self.runs += 1
        if self.session.forks and not self.runs % _RENEW_EVERY:
            self.session.renew()
            self.session.ask("forget_kernels")
        verdict = self._judge(program, self._how({**self.configs[config], **(more or {})}), limit, nodes)
        return replace(verdict, failure=verdict.failure and replace(verdict.failure, config=config))

    def shortcut(self, depth: int) -> Settings | None:
        """None stands for the whole compiler."""
        return next(iter(self.shortcuts[depth:]), None)

    def passes(self, program: Program | None = None, config: str | None = None) -> Mapping[str, bool]:
        """For each pass, whether it changes the program, which is by default a trivial one."""
        if not self.programs.watches:
            return {}
        watched = {**(self.shortcut(0) or {}), "watch": []}
        return self(program or Program(_TRIVIAL.source.format(True)), config, watched).passes

    def everywhere(self, program: Program, first: str | None = None) -> ProgramVerdict:
        """The first failure in any configuration, or else the verdict that says the most."""
        verdicts = []
        for config in sorted(self.configs, key=lambda each: each != first):
            verdicts.append(verdict := self.excused(program, self(program, config)))
            if verdict.status == "failed" or verdict.reason:
                return verdict
        return min(verdicts, key=lambda each: each.status != "passed")

    def excused(self, program: Program, verdict: ProgramVerdict) -> ProgramVerdict:
        """A failure is not the compiler's if the steps before it fail too."""
        if verdict.status == "failed" and self.programs.control:
            before = self._judge(program, self._how({}, self.programs.control), None)
            if before.status != "passed":
                return ProgramVerdict("undecided", reason="PyTorch's own decompositions fail on it")
        return verdict

    def is_defined(self, program: Program) -> ProgramVerdict:
        """Only eager mode runs."""
        how = self._how({}, "compiled = model")
        return self._prepared(program, how, None, 0)

    def _prepared(
        self, program: Program, how: dict[str, Any], limit: float | None, nodes: int
    ) -> ProgramVerdict:
        reply = self.session.ask("prepare", limit, program=asdict(program), how=how, nodes=nodes)
        if reply.failure or "open" in reply.result:
            reason = reply.failure.message if reply.failure else reply.result["open"]
            return ProgramVerdict("undecided", reason=reason, invalid=bool(reply.failure))
        return ProgramVerdict("passed", driver=reply.result["driver"])

    def _judge(
        self, program: Program, how: dict[str, Any], limit: float | None, nodes: int = 0
    ) -> ProgramVerdict:
        prepared = self._prepared(program, how, limit, nodes)
        if prepared.status != "passed":
            return prepared
        reply = self.session.ask("run", limit)
        if reply.arrays:
            reply = self._on_reference(reply.result["calls"], *reply.arrays)
        return replace(self._read(reply, program, prepared), passes=reply.result.get("passes", {}))

    def _read(self, reply: Reply, program: Program, prepared: ProgramVerdict) -> ProgramVerdict:
        result = reply.result
        if reply.failure and reply.failure.kind == "error":
            raise RuntimeError(f"the oracle for programs failed: {reply.failure.message}\n{program.source}")
        if failure := reply.failure or ("failure" in result and Failure(**result["failure"])):
            return self._failed(
                replace(failure, log=failure.log + reply.log), result.get("driver", prepared.driver)
            )
        if "open" in result or not result["decided"]:
            return ProgramVerdict("undecided", reason=result.get("open", "rounding could give any result"))
        if self.programs.stages and not result["graphs"]:
            return ProgramVerdict("unsupported", Failure("error", "import", "it all ran in eager mode"))
        return ProgramVerdict("passed", decided=result["decided"])

    def _failed(self, failure: Failure, driver: str) -> ProgramVerdict:
        failure = self.backend.amend(failure) if self.backend.amend else failure
        first_sentence = replace(failure, message=re.split(r"\n|\. (?=[A-Z])", failure.message)[0]).without(
            self.backend.noise
        )
        failure = replace(failure, cause=first_sentence.cause)
        refused = failure.stage == "import" or self.session.refuses(failure)
        refused |= failure.kind == "error" and bool(
            re.search(f"(?m){self.programs.refusals}", f"{failure.message}\n{failure.log}")
        )
        return ProgramVerdict("unsupported" if refused else "failed", failure, driver)

    def _on_reference(self, calls: int, data: Array, *inputs: Array) -> Reply:
        """Evaluate an exported model on our reference, so that no runtime's bug is blamed on the exporter."""
        model, count = onnx.load_from_string(data.tobytes()), len(inputs) // calls
        try:
            graph = from_model(model)
            feeds = (dict(zip(graph.inputs, inputs[index * count :])) for index in range(calls))
            with _checked_last(model):
                outputs, are_open = zip(*(self.evaluator(graph, feed) for feed in feeds))
        except Invalid as error:
            return Reply({"failure": {"kind": "invalid-model", "stage": "run", "message": str(error)}})
        except (NoVerdict, UserError) as error:
            return Reply({"open": f"the reference cannot judge the exported model: {error}"})
        reply = self.session.ask("evaluated", arrays=[each for call in outputs for each in call])
        excused = "failure" in reply.result and any(are_open)
        return (
            Reply({"open": "the ONNX spec leaves a result of the exported model open"}) if excused else reply
        )


@contextmanager
def _checked_last(model: onnx.ModelProto) -> Iterator[None]:
    """The checker may object to what the spec leaves open, so the reference comes first.

    The reference takes a schema's types for granted, though, and may trip over a model that breaks them.
    """
    try:
        yield
    except (TypeError, AttributeError, KeyError):
        if not invalidity(model):
            raise
    if reason := invalidity(model):
        raise Invalid(reason)


def _node_by_node(graph: Graph, feed: Feed) -> tuple[list[Array], bool]:
    """The outputs, and whether any element on the way was open. The bounds are eager mode's, and not ours."""
    values, is_open = {name: Value.of(each) for name, each in {**graph.constants, **feed}.items()}, False
    for node in graph.nodes:
        for name, value in apply(node, values, graph.opset).items():
            values[name], is_open = Value.of(value.array()), is_open or bool(value.undecided.any())
    return [values[name].array() for name in graph.outputs], is_open
