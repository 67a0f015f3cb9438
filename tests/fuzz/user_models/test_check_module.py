import pytest
from commands import fuzz

from backends.host.targets import resolve
from corpus.errors import UserError

MODULE = """
import torch
from torch.utils._python_dispatch import TorchDispatchMode

class Model(torch.nn.Module):
    def forward(self, tokens):
        hidden = tokens.sin() + 1
        return hidden.erf().sum(1), tokens.shape[0]

def build():
    return Model(), (torch.randn(3, 4),), {"tokens": {0: torch.export.Dim("length")}}

class LongErfOff(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        return result * 1.001 if function is torch.ops.aten.erf.default and len(result) > 5 else result

def compile_wrongly(module, dynamic=None, **options):
    torch._dynamo.utils.counters["stats"]["unique_graphs"] += 1

    def run(*inputs):
        with LongErfOff():
            return module(*inputs)
    return run if dynamic else module

def faulty():
    torch.compile = compile_wrongly
    return build()
"""


def python_of(backend):
    try:
        return resolve(backend).python
    except UserError as error:
        pytest.skip(str(error))


def test_the_size_and_the_node_that_fail_are_named(tmp_path):
    (tmp_path / "model.py").write_text(MODULE)
    spec = f"torch-compile@{python_of('torch-eager')}"
    done = fuzz("check", "model.py:faulty", "--backend", spec, cwd=tmp_path)
    assert done.returncode == 1
    assert "default: agrees with eager mode at length=3; at length=2; at length=4; at length=7" in done.stdout
    assert "dynamic: fails when run at length=7: output 0[" in done.stdout
    assert "The first node that goes wrong: erf = aten.erf.default" in done.stdout


def test_a_dimension_with_no_max_is_explained(tmp_path):
    (tmp_path / "model.py").write_text(MODULE)
    done = fuzz("check", "model.py:build", "--backend", f"executorch@{python_of('executorch')}", cwd=tmp_path)
    assert done.returncode == 1
    assert "The input 'tokens' has room for [3, 4]" in done.stdout
    assert "torch.export.Dim('length', max=N)" in done.stdout
