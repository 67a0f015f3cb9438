"""The minimum of positive int8 values is 0, which is not among them."""
import torch
REPORT = "https://github.com/pytorch/pytorch/issues/191499"
KIND = "value"
STAGE = "inductor"
def build():
    class Model(torch.nn.Module):
        def forward(self, x):
            return x.amin()
    torch.manual_seed(0)
    return Model(), (torch.randint(3, 90, (37,), dtype=torch.int8),)
