import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = F.softplus(x, threshold=0.2)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randn((3, 3, 3))
    return Model(), (x,)
