"""A write through an unfold view whose windows leave gaps zeroes the elements in the gaps."""
import torch
REPORT = "https://github.com/pytorch/pytorch/issues/198102"
KIND = "mutation"
STAGE = "aot"
def build():
    class Model(torch.nn.Module):
        def forward(self, x):
            x.unfold(0, 2, 4).mul_(5)
            return x + 1
    torch.manual_seed(0)
    return Model(), (torch.randn(11),)
