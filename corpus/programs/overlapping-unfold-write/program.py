"""Not a bug: the compiler refuses on purpose to write through windows that overlap, which eager mode runs with an undefined result."""
import torch
REPORT = "https://github.com/pytorch/pytorch/issues/165409"
KIND = "not-a-bug"
STAGE = "aot"
def build():
    class Model(torch.nn.Module):
        def forward(self, x):
            return (x * 2).unfold(0, 3, 1).neg_()
    torch.manual_seed(0)
    return Model(), (torch.randn(7),)
