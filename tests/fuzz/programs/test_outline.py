"""The outline of a program, and what is read from the text of a statement. None of this needs PyTorch."""

import pytest

from corpus.files import BUGS, read_program
from corpus.program import Program
from fuzz.minimize.program_statements import one_call_each
from fuzz.programs.outline import Input, Outline
from fuzz.programs.syntax import operators

OUTLINE = Outline(
    inputs=(Input("x", "torch.randn((n, 3))", 0), Input("y", "x[1:]"), Input("z", "torch.ones(2)", 2)),
    body=("t1 = self.m1(y)", "if t1.size(0) > 2:\n    t1.add_(1)"),
    outputs=("t1",),
    members=("self.m1 = torch.nn.Linear(3, 2)", "self.m2 = torch.nn.ReLU()"),
    parameters={"n": 4, "k": 2},
    calls=({}, {"n": 5, "k": 3}),
)


def test_an_outline_is_read_back_from_its_source():
    assert Outline.parse(OUTLINE.source) == OUTLINE
    assert [len(each) for each in Program(OUTLINE.source).statements] == [1, 2]


def test_pruning_keeps_the_base_of_an_input_and_drops_what_nothing_reads():
    pruned = OUTLINE.pruned()
    assert [each.name for each in pruned.inputs] == ["x", "y"]
    assert (pruned.members, pruned.parameters) == (OUTLINE.members[:1], {"n": 4})
    assert pruned.calls == ({}, {"n": 5})
    assert set(pruned.operators()) == {"Linear", "if", "gt", "size", "add_"}


@pytest.mark.parametrize(
    ("statement", "names"),
    [
        ("x[1:, 0] = -1", ["setitem"]),
        ("x[i] += y", ["add_", "index_put_"]),
        ("t = x.view(torch.int16)", ["view_dtype"]),
        ("t = F.pad(x, (0, -3)) @ w", ["matmul", "pad"]),
        ("t = torch.ops.aten.sum.default(x)", ["sum"]),
    ],
)
def test_operators_have_pytorchs_names(statement, names):
    assert operators(statement) == names


def test_a_file_that_does_more_than_make_inputs_has_no_outline():
    assert (
        Outline.parse(OUTLINE.source.replace("    return Model()", "    print(x)\n    return Model()"))
        is None
    )
    assert Outline.parse("def build(:") is None


def test_nested_calls_get_a_statement_each():
    source = read_program(BUGS.parent / "programs" / "negative-pad-then-mm" / "program.py").source
    flat = one_call_each(Outline.parse(source))
    assert [operators(each) for each in flat.body] == [["layer_norm"], ["pad"], ["matmul"]]
