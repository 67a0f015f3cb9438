"""A quick part of benchmarks/sharpness.py: planted faults are noticed, and a sound compiler is let alone."""

from itertools import islice

import numpy as np
import pytest

from benchmarks import sharpness
from oracles import bounds
from oracles.registry import MEANINGS

# One or two of each family.
SAMPLE = """Add Mod Tanh Selu Gemm ReduceMean ArgMax Pad Squeeze ScatterElements CumSum DepthToSpace Softmax
    InstanceNormalization AveragePool Col2Im Resize GridSample DequantizeLinear Einsum RotaryEmbedding
    NegativeLogLikelihoodLoss GRU Scan""".split()


@pytest.mark.parametrize("op", SAMPLE)
def test_every_harmful_fault_is_noticed(op, monkeypatch):
    harmful = [fault for fault in sharpness.faults(op) if not fault.harmless and fault.kind != "bfloat16"]
    monkeypatch.setattr(sharpness, "faults", lambda op: harmful)
    assert sorted(sharpness.alone([op], seed=0).needed) == harmful != []


@pytest.mark.parametrize("op", ["Add", "MatMul", "Cast", "DFT", "com.microsoft.MatMulNBits", "SequenceAt"])
def test_faults_in_further_operators_and_types_are_noticed(op):
    missed = sharpness.alone([op], seed=0).missed
    assert not [
        each
        for each in missed
        if each.is_further and not each.harmless and (op, each.kind) != ("DFT", "bfloat16")
    ]


@pytest.mark.parametrize("op", ["Tanh", "Gemm", "Softmax", "Loop"])
def test_a_fault_of_size_zero_is_not_noticed(op, monkeypatch):
    monkeypatch.setattr(sharpness, "RELATIVE", 0)
    fault, rng = sharpness.Fault(op, "float32", 0), np.random.default_rng(0)
    assert not any(sharpness.noticed(fault, case, rng) for case in islice(sharpness.cases_of(op, 0), 20))


def test_a_blunt_bound_is_exposed(monkeypatch):
    blunt = MEANINGS["Tanh"]._replace(function=lambda x: bounds.smooth(np.tanh, x, ulps=2000))
    monkeypatch.setitem(MEANINGS, "Tanh", blunt)
    monkeypatch.setattr(sharpness, "LIMIT", 30)
    assert sharpness.alone(["Tanh"], seed=0).missed == [sharpness.Fault("Tanh", "float32", 0)]


def test_default_cases_are_valid_and_decided():
    survey = sharpness.survey(100, seed=0)
    assert survey.invalid == {}
    assert survey.decided >= 0.95
    assert len(survey.score.cases) > 70
