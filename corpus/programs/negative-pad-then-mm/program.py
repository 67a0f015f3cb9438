"""Cropping an intermediate by a negative pad before a matrix product crashes the in-place padding optimization."""
import torch
REPORT = "https://github.com/pytorch/pytorch/issues/194558"
KIND = "error"
STAGE = "inductor"
def build():
    class Model(torch.nn.Module):
        def forward(self, x, w):
            return torch.nn.functional.pad(torch.layer_norm(x, (9,)), (0, -3, 0, 0)) @ w
    torch.manual_seed(0)
    return Model(), (torch.randn(3, 9), torch.randn(6, 2))
