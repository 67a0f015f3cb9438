"""The compilers that take a program through `torch.export`."""

from unittest import mock

import pytest
from torch_programs import judge_of, program

RIGHT = program(
    "t = self.m(x).relu(); u = t.argmax(1)",
    "t u",
    ("self.m = torch.nn.Linear(3, 2)",),
    x="torch.randn(4, 3) + 2",
)
# Whatever is exported from this adds 1, and eager mode does not.
WRONG = program("t = x + int(torch.compiler.is_exporting())", "t", x="torch.ones(3)")


@pytest.mark.parametrize("name", ["executorch", "torch-onnx", "torch-aoti", "tvm", "openvino", "litert"])
def test_a_program_passes_and_a_wrong_result_is_seen(name):
    with judge_of(name) as judge:
        judge.session.start(warm_up=False)
        assert [judge(RIGHT, config).status for config in judge.configs] == ["passed"] * len(judge.configs)
        wrong = judge(WRONG)
        assert wrong.failure.kind == "value"
        if judge.programs.control:  # it is the export that is wrong here
            assert judge.excused(WRONG, wrong).status == "undecided"


def test_every_configuration_is_warm_before_its_time_is_limited():
    with judge_of("executorch") as judge, mock.patch.object(judge, "_judge", wraps=judge._judge) as spy:
        judge.session.start()
    assert ["Xnnpack" in call.args[1]["source"] for call in spy.call_args_list] == [False, True]
