"""A test of the tester: how many cases it takes to notice a fault that is planted in one operator.

The reference stands in for the compiler, with that operator's meaning wrapped. docs/benchmarks.md has
the method and the figures.
"""

import argparse
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from copy import copy
from itertools import count, islice
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from backends.registry import find
from corpus.case import Case
from corpus.dtypes import ALL_DTYPES, BFLOAT16, BOOL, FLOAT16, FLOAT32, INT32, INT64, LOW_BIT, DType, is_float
from corpus.microsoft import OPERATORS, ms
from corpus.operators import ON_SEQUENCES
from corpus.proto import invalidity
from corpus.schema import NEWEST_OPSET, OLDEST_OPSET, Schema, schema
from fuzz.strategies.generator import BLOCK, CaseGenerator
from fuzz.strategies.options import Options
from oracles.compare import compare
from oracles.evaluate import evaluate
from oracles.registry import MEANINGS
from oracles.value import Invalid, Listed, NoVerdict, Shuffled, Value

LIMIT = 200
RELATIVE = 1e-4
_IN_BFLOAT16 = 625  # times as much, which is 8 of its ulps
_WITH_BFLOAT16, _TAKES_BFLOAT16 = (BFLOAT16, INT64, INT32, BOOL), 22
KINDS = ("float32", "integer", "bfloat16", "low-bit", "ignored")
# A subgraph needs something to compute, and a Constant something to feed.
_COMPANY = dict.fromkeys(("If", "Loop", "Scan", "Constant"), ("Add", "Mul", "Less", "Identity"))
# A sequence, or a tensor of four or eight bits, must be made and read within the case.
_COMPANY |= dict.fromkeys(ON_SEQUENCES, tuple(ON_SEQUENCES))
_COMPANY |= {"Cast": ("Cast",), "QuantizeLinear": ("DequantizeLinear",)}
_COMPANY[ms("GroupQueryAttention")] = ("Identity",)  # and room for decoding steps
_LOW_BIT_MAKERS = ("Cast", "QuantizeLinear")
# To ignore these attributes changes no right result, so no tester could notice.
HARMLESS = {
    **dict.fromkeys(("Conv", "ConvInteger", "ConvTranspose", "DeformConv", "QLinearConv"), "kernel_shape"),
    **dict.fromkeys(("RNN", "GRU", "LSTM"), "hidden_size"),  # like kernel_shape, the weights say it too
    **dict.fromkeys((ms("FusedConv"), ms("QLinearConv")), "kernel_shape"),
    # Any large negative number hides a key.
    **dict.fromkeys(map(ms, ("Attention", "QAttention", "MultiHeadAttention")), "mask_filter_value"),
    ms("EmbedLayerNormalization"): "mask_index_type",  # the number of outputs says it too
    ms("MatMulNBits"): "accuracy_level",  # it only allows less accuracy
    "TopK": "sorted",  # sorted is one of the orders that unsorted allows
    "Dropout": "ratio",  # an attribute only while there was no training mode
}


class Fault(NamedTuple):
    """`place` is an output's index if `kind` is a sort of type, and an attribute if it is "ignored"."""

    op: str
    kind: str
    place: Any

    @property
    def harmless(self) -> bool:
        return HARMLESS.get(self.op) == self.place

    @property
    def is_further(self) -> bool:
        """Whether it is in an operator or a type beyond the standard tensor operators on NumPy's types."""
        return self.op in (*OPERATORS, *ON_SEQUENCES, "DFT", "STFT") or self.kind in ("bfloat16", "low-bit")

    def __str__(self) -> str:
        what = f"{self.place} ignored" if self.kind == "ignored" else f"{self.kind} output {self.place} off"
        return f"{self.op}: {what}"


def versions(op: str) -> list[Schema]:
    found = (schema(op, opset) for opset in range(OLDEST_OPSET, NEWEST_OPSET + 1))
    return list({spec.since: spec for spec in found if spec}.values())


def _kind(dtype: DType) -> str | None:
    if dtype in LOW_BIT:
        return "low-bit"
    return "integer" if not is_float(dtype) else dtype.name if dtype in (FLOAT32, BFLOAT16) else None


def faults(op: str) -> list[Fault]:
    """Every output type and attribute that the schema has at any opset, whether or not we generate it."""
    found = set()
    for spec in versions(op):
        found |= {Fault(op, "ignored", name) for name in spec.attributes}
        for index, dtypes in enumerate(spec.output_types):
            found |= {Fault(op, kind, index) for kind in map(_kind, dtypes) if kind}
    # Most operators that take the low-bit types only move them, and are not generated on them.
    found = {each for each in found if each.kind != "low-bit" or op in _LOW_BIT_MAKERS}
    found = {each for each in found if op != "SequenceEmpty" or each.kind == "ignored"}  # it has no element
    return sorted(found)


def cases_of(op: str, seed: int, dtypes: Iterable[DType] = ALL_DTYPES) -> Iterator[Case]:
    """The operator alone, if it can be. Each case is from another block, and so has its own opset."""
    company = _COMPANY.get(op, ())
    source = CaseGenerator(
        Options.checked([op, *company], (), map(str, dtypes), max_nodes=5 if company else 1), seed
    )
    cases = (source[index].case for index in count(0, BLOCK))
    return (case for case in cases if any(node.operator == op for node in case.graph.walk()))


def _as_compared(value: Value) -> Value:
    return value.members if isinstance(value, Shuffled) else value


def _nudged(value: Value, rng: np.random.Generator) -> Value:
    """Any one element, be it zero or undecided."""
    if isinstance(value, Shuffled):
        nudged = copy(value)
        nudged.members = _nudged(value.members, rng)
        return nudged
    if isinstance(value, Listed):
        chosen = rng.choice([index for index, each in enumerate(value.items) if each.size])
        return Listed([_nudged(e, rng) if i == chosen else e for i, e in enumerate(value.items)], value.dtype)
    data, at = value.data.copy(), rng.integers(value.size)
    if value.dtype in LOW_BIT:  # to the next code
        data = (value.array().view(np.uint8) ^ (np.arange(value.size) == at).reshape(value.shape)).view(
            value.dtype
        )
    elif value.is_float:
        data.flat[at] *= 1 + RELATIVE * (_IN_BFLOAT16 if value.dtype == BFLOAT16 else 1)
    else:
        data.flat[at] ^= data.dtype.type(1)
    return Value(data, value.err, value.dtype)


def noticed(fault: Fault, case: Case, rng: np.random.Generator) -> bool:
    """Whether a compiler that has this fault and no other fails the case."""
    sound, spec = MEANINGS[fault.op], schema(fault.op, case.graph.opset)
    assert spec

    def faulty(*inputs: Value | None, **attributes: Any) -> Any:
        if fault.kind == "ignored":
            if fault.place in spec.required:
                raise Invalid("a required attribute is missing")
            if fault.place in spec.attributes:
                attributes.pop(fault.place, None)
            return sound.function(*inputs, **attributes)
        results = sound.function(*inputs, **attributes)
        return [
            _nudged(each, rng) if each.size and (_kind(each.dtype), index) == fault[1:] else each
            for index, each in enumerate([results] if isinstance(results, Value) else results)
        ]

    for feed, expected in zip(case.inputs, case.expected):
        try:
            with patch.dict(MEANINGS, {fault.op: sound._replace(function=faulty)}):
                scope = evaluate(case.graph, feed)
        except NoVerdict as error:
            return isinstance(error, Invalid)
        outputs = []
        for name, (right, _) in expected.items():
            value = _as_compared(scope[name])
            array = value.array()
            # Where the faulty run has no answer, it gets the benefit of the doubt.
            alike = (array.shape, array.dtype) == (right.shape, right.dtype)
            outputs.append(np.where(value.undecided, right, array) if alike else array)
        if compare(expected, outputs):
            return True
    return False


class Score:
    """`needed` has the number of its operator's cases that each fault took to be noticed."""

    def __init__(self, ops: Iterable[str], seed: int) -> None:
        self.pending = {op: faults(op) for op in ops}
        self.needed: dict[Fault, int] = {}
        self.cases: Counter[str] = Counter()
        self._rng = np.random.default_rng(seed)

    def add(self, op: str, case: Case, limit: int | None = None) -> None:
        if self.cases[op] < (limit or LIMIT):
            self.cases[op] += 1
            self.needed |= {f: self.cases[op] for f in self.pending[op] if noticed(f, case, self._rng)}
            self.pending[op] = [fault for fault in self.pending[op] if fault not in self.needed]

    @property
    def missed(self) -> list[Fault]:
        return [fault for each in self.pending.values() for fault in each]

    def show(self) -> None:
        total = len(self.needed) + len(self.missed)
        print(f"noticed: {len(self.needed)} of {total} faults ({len(self.needed) / total:.1%})")
        for kind in KINDS:
            needed = [number for fault, number in self.needed.items() if fault.kind == kind]
            among = len(needed) + sum(fault.kind == kind for fault in self.missed)
            pace = f", after a median of {statistics.median(needed):g} cases" if needed else ""
            print(f"  {kind}: {len(needed)} of {among}{pace}")
        real = total - sum(fault.harmless for fault in self.missed)
        print(f"without the harmless ones: {len(self.needed)} of {real} ({len(self.needed) / real:.1%})")
        noticed, missed = ([f for f in each if f.is_further] for each in (self.needed, self.missed))
        real = len(noticed) + sum(not fault.harmless for fault in missed)
        share = len(noticed) / max(real, 1)
        print(f"of those, in the further operators and types: {len(noticed)} of {real} ({share:.1%})")
        for fault in self.missed:
            print(f"not noticed in {self.cases[fault.op]} cases: {fault}" + " (harmless)" * fault.harmless)


def alone(ops: Iterable[str], seed: int) -> Score:
    score = Score(ops, seed)
    for op in score.pending:
        for case in islice(cases_of(op, seed), LIMIT):
            score.add(op, case)
            if not score.pending[op]:
                break
        # Many operators take bfloat16 only at the newest opsets, so few of those cases had it.
        if any(each.kind == "bfloat16" for each in score.pending[op]):
            halves = (e for e in cases_of(op, seed, _WITH_BFLOAT16) if e.graph.opset >= _TAKES_BFLOAT16)
            for case in islice(halves, LIMIT // 4):
                score.add(op, case, LIMIT + LIMIT // 4)
    return score


class Survey(NamedTuple):
    """`by_operator` is the mean decided share of an operator's own results, outside subgraphs.

    `decided_in_float16` is over the cases that have an output of that type.
    """

    invalid: dict[int, str]
    decided: float
    decided_in_float16: float
    by_operator: dict[str, float]
    score: Score


def survey(cases: int, seed: int) -> Survey:
    """Over default cases, in which later nodes may hide a fault."""
    source, score = (
        CaseGenerator(Options.checked().on(find("onnxruntime")), seed),
        Score(sorted(MEANINGS), seed),
    )
    invalid, decided, halves, shares = {}, [], [], defaultdict(list)
    for index in range(cases):
        trace = source[index]
        if reason := invalidity(trace.case.model):
            invalid[index] = reason
        decided.append(trace.case.decided)
        if any(kind.dtype == FLOAT16 for kind in trace.graph.outputs.values()):
            halves.append(trace.case.decided)
        for name, node in trace.graph.producers().items():
            if (value := trace.values[0][name]).size:
                shares[node.operator].append(float(_as_compared(value).expected().sharp.mean()))
        for op in dict.fromkeys(node.operator for node in trace.graph.walk()):
            score.add(op, trace.case)
    by_operator = {op: statistics.fmean(each) for op, each in shares.items()}
    return Survey(invalid, statistics.fmean(decided), statistics.fmean(halves or [1]), by_operator, score)


def _show_survey(cases: int, seed: int) -> None:
    invalid, decided, in_float16, by_operator, score = survey(cases, seed)
    print(f"operators reached in {cases} cases: {len(score.cases)} of {len(MEANINGS)}")
    print(f"not reached: {', '.join(sorted(MEANINGS.keys() - score.cases)) or 'none'}")
    print(f"checker failures: {len(invalid)}")
    for index, reason in invalid.items():
        print(f"  case {index}: {' '.join(reason.split())[:200]}")
    print(f"decided in the average case: {decided:.2%}, and with a float16 output: {in_float16:.2%}")
    ranked = sorted(by_operator, key=by_operator.__getitem__)
    print(f"mostly undecided: {', '.join(op for op in ranked if by_operator[op] < 0.5) or 'none'}")
    print(f"least decided: {', '.join(f'{op} {by_operator[op]:.1%}' for op in ranked[:5])}")
    score.show()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--ops", nargs="+", metavar="OP", choices=sorted(MEANINGS), default=sorted(MEANINGS))
    mode.add_argument("--survey", type=int, metavar="N", help="look at N default cases instead")
    arguments = parser.parse_args()
    if arguments.survey:
        _show_survey(arguments.survey, arguments.seed)
    else:
        alone(arguments.ops, arguments.seed).show()


if __name__ == "__main__":
    main()
