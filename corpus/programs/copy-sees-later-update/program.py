"""One input is copied into another and then scaled, and the copy receives the scaled values."""
import torch
REPORT = "https://github.com/pytorch/pytorch/issues/198131"
KIND = "mutation"
STAGE = "inductor"
def build():
    class Model(torch.nn.Module):
        def forward(self, keep, live):
            keep[0:, :] = live[0:, :]
            live.mul_(3)
            return live
    torch.manual_seed(0)
    return Model(), (torch.randn(5, 3), torch.randn(5, 3))
