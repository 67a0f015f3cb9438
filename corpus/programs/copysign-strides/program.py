"""copysign of a transposed and a contiguous tensor is contiguous instead of following the first operand."""
import torch
REPORT = "https://github.com/pytorch/pytorch/issues/198364"
KIND = "stride"
STAGE = "inductor"
def build():
    class Model(torch.nn.Module):
        def forward(self, a, b):
            return a.copysign(b)
    torch.manual_seed(0)
    return Model(), (torch.randn(3, 7).t(), torch.randn(7, 3))
