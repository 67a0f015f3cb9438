"""Rounding a symbolic size to tens leaves it unchanged, so a tensor made from it has the wrong length."""
import torch
REPORT = "https://github.com/pytorch/pytorch/issues/198064"
KIND = "shape"
STAGE = "dynamo"
DYNAMIC = True
def build():
    class Model(torch.nn.Module):
        def forward(self, x):
            return x.new_ones(round(x.size(0), -1)) * x[0]
    torch.manual_seed(0)
    return Model(), (torch.randn(17),)
