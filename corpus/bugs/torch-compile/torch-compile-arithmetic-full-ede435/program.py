import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = torch.ones_like(x)
        t2 = x * t1
        return t2


def build():
    torch.manual_seed(0)
    x = torch.randn((3, 3))
    return Model(), (x,)
