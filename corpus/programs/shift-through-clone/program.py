"""The clone that makes a shift of rows safe is dropped, so the first rows are smeared over the tensor."""
import torch
REPORT = "https://github.com/pytorch/pytorch/issues/197829"
KIND = "mutation"
STAGE = "inductor"
def build():
    class Model(torch.nn.Module):
        def forward(self, x):
            older = x[:-2].clone()
            x[2:].copy_(older)
            return x
    torch.manual_seed(0)
    return Model(), (torch.randn(7, 5),)
