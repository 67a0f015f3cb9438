"""Multiplying by ones returns the input's own memory, so a caller's later write to the result changes the input."""
import torch
REPORT = "https://github.com/pytorch/pytorch/issues/197893"
KIND = "mutation"
STAGE = "inductor"
def build():
    class Model(torch.nn.Module):
        def forward(self, x):
            return x * torch.ones_like(x)
    torch.manual_seed(0)
    return Model(), (torch.randn(3, 5),)
