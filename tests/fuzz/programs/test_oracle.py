"""The oracle for programs, against wrappers around eager mode that are wrong or merely round differently."""

import subprocess
from dataclasses import replace

import pytest
from torch_programs import judge_of, program

from backends.protocol import Programs
from fuzz.findings.programs import as_it_is
from fuzz.judging.program_judge import ProgramJudge
from reports.repro import repro_files

WHOLE, REAL = "torch.randint(1, 9, (4, 3)).float()", "torch.randn(4, 3)"


@pytest.fixture(scope="module")
def judge():
    target = judge_of("torch-eager").target
    planted = Programs(source=lambda wrapper="model(x)": f"compiled = lambda x: {wrapper}", effects=True)
    with ProgramJudge(replace(target, backend=replace(target.backend, programs=planted)), 120) as judge:
        yield judge


FAULTS = {
    "value": (WHOLE, "model(x) * (1 + 1e-6)"),  # within any tolerance, but whole numbers are exact
    "shape": (REAL, "model(x)[1:]"),
    "dtype": (REAL, "model(x).double()"),
    "mutation": (REAL, "(model(x), x.neg_())[0]"),
    "alias": (REAL, "x.mul_(1).copy_(model(x) / 1)"),
    "stride": (REAL, "model(x).t().contiguous().t()"),
    "gradient": (f"{REAL}.requires_grad_()", "model(x) + x - x.detach()"),
    "error": (REAL, "model(x)[7]"),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_each_kind_of_fault_is_seen(judge, kind):
    case = program("t = x * 1", "t", x=FAULTS[kind][0])
    assert judge(case).status == "passed"
    assert judge(case, more={"wrapper": FAULTS[kind][1]}).failure.kind == kind


@pytest.mark.parametrize("kind", ["value", "alias", "gradient"])
def test_a_repro_fails_with_the_fault_and_passes_without(judge, kind, tmp_path):
    source, wrapper = FAULTS[kind]
    case = program("t = x * 1", "t", x=source)
    text = repro_files(as_it_is(judge, case, judge(case, more={"wrapper": wrapper})), "title")[
        "repro.py"
    ].decode()
    for script, status in ((text, 1), (text.replace(wrapper, "model(x)"), 0)):
        done = subprocess.run([judge.target.python, "-c", script], capture_output=True, text=True)
        assert done.returncode == status and ("AssertionError" in done.stderr) == bool(status), done.stderr


@pytest.mark.parametrize(
    ("body", "source", "wrapper"),
    [
        ("t = (x + 1000 - 1000).sum(0)", REAL, "x.sum(0)"),
        ("t = (x.half() * 3.3).float() - x * 3.3", REAL, "x * 0"),
        ("t = (x / 3 * 3).floor()", WHOLE, "(x * 0.99999994).floor()"),
        ("t = x.max(0).indices", "torch.ones(4, 3)", "torch.full((3,), 3)"),
        ("t = 1 / (x * 0)", WHOLE, "1 / (x * -0.0)"),
        ("t = F.layer_norm(x, (2,))", "torch.tensor([[3.0, 3.01]])", "model(x) * (1 + 3e-3)"),
        ("t = x.copysign(x / 0 * 0)", WHOLE, "-model(x)"),
        ("t = x.mean()", "torch.tensor([1.0, torch.inf])", "model(x) * 0"),
        ("t = x.round(decimals=3)", WHOLE, "x * (1 + 1e-7)"),
        ("t = torch.empty(3)", REAL, "torch.full((3,), 5.0)"),
    ],
)
def test_what_another_right_implementation_may_give_is_no_failure(judge, body, source, wrapper):
    assert judge(program(body, "t", x=source), more={"wrapper": wrapper}).status in ("passed", "undecided")


def test_a_small_error_in_inexact_arithmetic_is_seen(judge):
    assert judge(program("t = x.erf()", "t", x=REAL), more={"wrapper": "model(x) * 1.001"}).status == "failed"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("t = x.unfold(0, 2, 1).neg_()", "several places"),
        ("t = x[:, 1:].add_(x[:, :-1])", "reads elements that it also writes"),
        ("t = x.index_put((torch.tensor([1, 1]),), x[:2] * 2)", "twice"),
        ("t = (x * 1000).to(torch.int8)", "cannot hold"),
        ("t = (x * 60000).half() * 60000", "overflows"),
        ("t = x[0].expand(2, 3)[0].add_(1)", "overlaps itself"),
        ("t = torch.cond(x.sum() > 0, lambda v: v, lambda v: v + 1, (x,))", "torch.cond"),
        ("t = torch.linspace(0, -3, 5, dtype=torch.uint8)", "steps of a range"),
        ("t = x.fmod(0).view(torch.uint8)", "bits of a NaN"),
        ("t = (x > 0).view(torch.uint8).add_(5)", "bytes of a bool"),
        ("t = (x * 0 * -1).view(torch.int32)", "negative zero"),
        ("t = torch.arange(-3, 9, dtype=torch.uint8)", "does not fit"),
        ("t = x.to(torch.int8) > 300", "does not fit"),
        ("t = torch.cat([x * 0 + 1e6, x * 0]).prod()", "some order"),
        ("t = F.interpolate(x.abs().byte()[None, None], 7, mode='bilinear')", "interpolates integers"),
        ("t = torch.grid_sampler_2d(x[None, None], torch.zeros(1, 1, 1, 2), 2, -1, True)", "does not exist"),
        ("t = torch.special.laguerre_polynomial_l(x, x.abs() * 1e4 + 1e4)", "so high a degree"),
        ("t = torch.rand_like(x)", "random"),
        ("s = x[0].clone(); t = F.batch_norm(x, s, s, training=True)", "several places"),
    ],
)
def test_an_undefined_program_gets_no_verdict(judge, body, words):
    verdict = judge(program(body, "t", x=WHOLE), more={"wrapper": "x[7]"})
    assert verdict.status == "undecided" and words in verdict.reason and not verdict.invalid


def test_buffers_are_compared_in_each_call(judge):
    members = ("self.norm = torch.nn.BatchNorm1d(3)",)
    case = program("t = self.norm(x)", "t", members, ({}, {"training": True}), x=REAL)
    assert judge(case).status == "passed"
    failure = judge(case, more={"wrapper": "(model(x), model(x))[1]"}).failure
    assert (failure.kind, failure.input_set) == ("mutation", 1) and "running_mean" in failure.message
