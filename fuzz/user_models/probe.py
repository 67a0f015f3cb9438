"""Run a model, or a part of one, on a compiler, and get its tensors back by name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import onnx

from backends.protocol import Settings, Unsupported
from corpus.case import Case
from corpus.errors import UserError
from corpus.failure import Failure
from corpus.graph import Array, Graph, Node, TensorType
from corpus.proto import from_model, invalidity, to_model
from fuzz.graphs.cut import Draft
from fuzz.judging.judge import Judge
from fuzz.user_models.node_evaluation import is_tensor, untyped_model
from fuzz.user_models.subject import ModelFault, Opaque, Subject, evaluated


@dataclass
class Seen:
    tensors: dict[str, Array] = field(default_factory=dict)
    failure: Failure | None = None
    refused: bool = False


def asking(judge: Judge, graph: Graph) -> Opaque:
    """A fallback that has the compiler itself evaluate the nodes that no reference can."""

    def opaque(node: Node, operands: Mapping[str, Any]) -> dict[str, Array] | None:
        if not judge.runs_onnx or not all(isinstance(each, np.ndarray) for each in operands.values()):
            return None
        encoded = untyped_model(node, operands, graph).SerializeToString()
        outcome = judge.run(encoded, Case(graph, ({},), ()), next(iter(judge.target.configs.values())))
        return None if outcome.failure else dict(zip(filter(None, node.outputs), outcome.outputs[0]))

    return opaque


@dataclass(frozen=True)
class Probe:
    """Runs parts of the subject on one configuration of a compiler."""

    judge: Judge
    subject: Subject
    config: str
    settings: Settings

    def __call__(self, draft: Draft, written: bytes | None = None, outputs: bool = True) -> Seen:
        """Run the draft, or the user's own bytes if `written`. Without `outputs`, only errors matter."""
        case = Case(draft.graph, tuple(draft.feeds), ())
        if not case.graph.outputs:  # no tensor of it is known, and a compiler rightly rejects such a model
            return Seen()
        try:
            encoded = self._encode(case, written)
        except Unsupported as error:
            return Seen(failure=Failure("error", "translate", str(error), self.config), refused=True)
        outcome = self.judge.run(encoded, case, self.settings)
        if outcome.failure:
            return Seen(failure=replace(outcome.failure, config=self.config), refused=outcome.refused)
        if outcome.rewritten is not None:
            return self._rewritten(outcome.rewritten, case, outputs)
        if len(outcome.outputs[0]) != len(case.graph.outputs):
            message = f"{len(outcome.outputs[0])} outputs instead of {len(case.graph.outputs)}"
            return Seen(failure=Failure("shape", "run", message, self.config))
        return Seen(dict(zip(case.graph.outputs, outcome.outputs[0])))

    def in_turn(self, subjects: Sequence[Subject], written: bytes) -> list[Seen]:
        """Run the user's bytes on the inputs of each subject. If it can, one session gets them all."""
        names, failure = self.subject.graph.outputs, None
        if self.judge.runs_onnx and len(subjects) > 1:
            case = Case(self.subject.graph, tuple(each.feed for each in subjects), ())
            outcome = self.judge.run(written, case, self.settings)
            if not (failure := outcome.failure) and all(len(each) == len(names) for each in outcome.outputs):
                return [Seen(dict(zip(names, each))) for each in outcome.outputs]
            if failure and failure.stage != "run":
                return [Seen(failure=replace(failure, config=self.config), refused=outcome.refused)] * len(
                    subjects
                )
        runs = [replace(self, subject=each)(Draft(each.graph, [each.feed]), written) for each in subjects]
        if failure and not outcome.refused and not any(each.failure for each in runs):
            runs[min(failure.input_set, len(runs) - 1)] = Seen(failure=replace(failure, config=self.config))
        return runs

    def _encode(self, case: Case, written: bytes | None) -> bytes:
        self.judge.require_claimed(case.graph)
        if self.judge.backend.front_end.reads_onnx:
            return written or to_model(case.graph).SerializeToString()
        types = self.subject.types
        if any(name and name not in types for node in case.graph.nodes for name in node.outputs):
            raise Unsupported("the type of a tensor is not known")
        inputs = {name: TensorType.of(array) for name, array in case.inputs[0].items()}
        graph = replace(case.graph, inputs=inputs, outputs={name: types[name] for name in case.graph.outputs})
        return self.judge.backend.front_end.encode(Case(graph, case.inputs, ()), lambda: types)

    def _rewritten(self, data: bytes, case: Case, outputs: bool) -> Seen:
        """Evaluate the model that a rewriter returned on our reference."""
        model, known = onnx.load_from_string(data), self.subject.values

        def unchanged(node: Node, operands: Mapping[str, Any]) -> dict[str, Any]:
            return {name: known[name] for name in node.outputs if name in known}

        try:
            if not (reason := invalidity(model)):
                values = evaluated(from_model(model), case.inputs[0], unchanged).values if outputs else {}
                return Seen({name: values[name] for name in case.graph.outputs if name in values})
        except (ModelFault, UserError) as error:
            reason = str(error)
        return Seen(failure=Failure("invalid-model", "rewrite", reason, self.config))

    def refusal_of(self, node: Node) -> Failure | None:
        """Try a node whose outputs are unknown. `Subject.part` cannot build a model that ends in it."""
        backend, graph = self.judge.backend, self.subject.graph
        operands = {name: self.subject.values[name] for name in node.reads}
        if not backend.front_end.reads_onnx:
            return Failure("error", "translate", "our translation has no form for it")
        if self.judge.target.supports.lacks(node.operator):
            return Failure("error", "translate", f"{self.judge.target.label} does not claim to support it")
        if backend.rewriter or not all(map(is_tensor, operands.values())):
            return None
        encoded = untyped_model(node, operands, graph).SerializeToString()
        return self.judge.run(encoded, Case(graph, ({},), ()), self.settings).failure

    def survivors(self, written: bytes) -> set[str] | None:
        """The tensors that remain in the compiler's optimized model, or None if the backend cannot tell."""
        if not self.judge.runs_onnx:
            return None
        names = self.judge.session.tool("survivors", written, [self.subject.feed], self.settings)
        return None if names is None else set(names)
