"""Generated programs are valid, varied, within the options, and a pure function of seed and index."""

import json
import math
import re

import pytest
from commands import fuzz
from hypothesis import given, settings
from torch_programs import judge_of

from corpus.errors import UserError
from fuzz import assert_correct, strategies
from fuzz.programs.outline import Outline
from fuzz.strategies.program_generator import ProgramGenerator, ProgramOptions


@pytest.fixture(scope="module")
def judge():
    with judge_of("torch-eager") as judge:
        yield judge


@pytest.fixture(scope="module")
def drawn(judge):
    generator = ProgramGenerator(judge.session, ProgramOptions(), 1)
    return [generator[index] for index in range(150)]


def test_eager_mode_agrees_with_itself_on_nearly_every_program(judge, drawn):
    verdicts = [judge(each.program) for each in drawn]
    assert not [each.failure for each in verdicts if each.failure or each.invalid]
    assert sum(each.decided for each in verdicts) > 0.9 * len(drawn)
    assert all(Outline.parse(each.program.source) for each in drawn)


def test_programs_have_writes_views_gradients_and_later_calls(judge, drawn):
    text = "".join(each.program.source for each in drawn)
    features = (
        "] = ",
        ".mT",
        "requires_grad_",
        "torch.func.",
        "CALLS",
        "bfloat16",
        "torch.nn.Conv",
        ".size(",
    )
    assert [each for each in features if each not in text] == []
    assert len(json.loads(judge.session.catalog.read_bytes())) >= 450


def test_a_program_depends_on_nothing_that_came_before(judge, drawn):
    judge.session.renew()
    generator = ProgramGenerator(judge.session, ProgramOptions(), 1)
    assert [generator[index] for index in (77, 5, 31)] == [drawn[index] for index in (77, 5, 31)]


def test_the_options_hold(judge):
    options = ProgramOptions.of(["torch.cumsum", "flip"], [], ["int32"], 2)
    generator = ProgramGenerator(judge.session, options, 0)
    made = [generator[index] for index in range(10)]
    assert {op.removesuffix("_") for each in made for op in each.operators} == {"cumsum", "flip"}
    assert all(len(each.program.statements) <= 2 and "float" not in each.program.source for each in made)
    with pytest.raises(UserError, match="unknown PyTorch operator 'cumsun'; the nearest is 'cumsum'"):
        ProgramOptions.of(["cumsun"], [], None, 2).check(judge.session)


def test_the_public_strategy(judge):
    seen = []

    @settings(max_examples=5, derandomize=True, deadline=None, database=None)
    @given(strategies.programs(backend="torch-eager", max_nodes=3))
    def eager_mode_is_right(program):
        seen.append(program.source)
        assert_correct(program, "torch-eager")

    eager_mode_is_right()
    assert len(set(seen)) >= 5


def test_generate_writes_programs(judge, drawn, tmp_path):
    flags = ["--language", "pytorch", "--backend", "torch-eager", "--seed", 1, "--cases", 2]
    assert fuzz("generate", *flags, cwd=tmp_path).returncode == 0
    written = [each.read_text() for each in sorted(tmp_path.glob("fuzz-out/*/program.py"))]
    assert written == [each.program.source for each in drawn[:2]]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--language", "pytorch"], "onnxruntime takes no PyTorch programs"),
        (["--language", "jax"], "onnx, pytorch"),
    ],
)
def test_a_language_that_cannot_be_had_is_an_error(tmp_path, flags, words):
    done = fuzz("run", *flags, cwd=tmp_path)
    assert done.returncode == 2 and words in done.stderr


def test_no_input_is_so_large_that_one_program_takes_gigabytes(judge):
    """Without a limit, torch 2.13.0 would make this program a matmul of 1,030 by 9,001 in four batches."""
    text = ProgramGenerator(judge.session, ProgramOptions(), 2342)[2239].program.source
    shapes = re.findall(r"torch\.rand\w+\((?:-?\d+, -?\d+, )?\(([\d, ]+)\)", text)
    assert max(math.prod(map(int, re.findall(r"\d+", each))) for each in shapes) < 2_500_000
