import math
import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = -(x.size(0) // -2 & 2) / 4
        t2 = math.trunc(t1)
        t3 = x[..., t2:]
        return t3


def build():
    torch.manual_seed(0)
    x = torch.randn((3,))
    return Model(), (x,)
