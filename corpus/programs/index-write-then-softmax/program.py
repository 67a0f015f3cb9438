"""A softmax over a mask that was written by index crashes the C++ backend with a KeyError."""
import torch
REPORT = "https://github.com/pytorch/pytorch/issues/196570"
KIND = "error"
STAGE = "inductor"
def build():
    class Model(torch.nn.Module):
        def forward(self, x):
            n = torch.arange(12)
            mask = torch.full((12, 12), -50.0)
            mask[n[None, :], n[:, None]] = 1.0
            return (x + mask).softmax(1)
    torch.manual_seed(0)
    return Model(), (torch.randn(12, 12),)
