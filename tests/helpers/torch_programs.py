"""Write a small PyTorch program, and open a judge for it."""

import pytest

from backends.host.targets import resolve
from corpus.errors import UserError
from corpus.program import Program
from fuzz.judging.program_judge import ProgramJudge
from fuzz.programs.outline import Input, Outline


def program(body, outputs, members=(), calls=(), **inputs):
    """The statements of `body` are separated by semicolons."""
    passed = tuple(Input(name, source, seed) for seed, (name, source) in enumerate(inputs.items()))
    statements = tuple(each.strip() for each in body.split(";"))
    return Program(Outline(passed, statements, tuple(outputs.split()), members, calls=calls).source)


def judge_of(name):
    try:
        return ProgramJudge(resolve(name), 120)
    except UserError as error:
        pytest.skip(str(error))
