"""An attention-shaped chain whose softmax runs over the queries is fused as if it ran over the keys."""
import torch
REPORT = "https://github.com/pytorch/pytorch/issues/196468"
KIND = "value"
STAGE = "inductor"
def build():
    class Model(torch.nn.Module):
        def forward(self, q, k, v):
            return ((q @ k.transpose(-2, -1)) / 3.0).softmax(-2) @ v
    torch.manual_seed(0)
    return Model(), (torch.randn(2, 3, 5, 4), torch.randn(2, 3, 6, 4), torch.randn(2, 3, 6, 4))
