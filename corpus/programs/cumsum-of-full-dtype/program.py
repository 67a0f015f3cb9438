"""The dtype argument of cumsum is dropped when its operand is a constant fill."""
import torch
REPORT = "https://github.com/pytorch/pytorch/issues/189518"
KIND = "dtype"
STAGE = "inductor"
def build():
    class Model(torch.nn.Module):
        def forward(self, x):
            return x * torch.full((6,), 2, dtype=torch.int32).cumsum(0, dtype=torch.float64)
    torch.manual_seed(0)
    return Model(), (torch.randn(6),)
