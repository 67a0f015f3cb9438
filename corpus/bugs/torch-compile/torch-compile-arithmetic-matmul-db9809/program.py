import torch


class Model(torch.nn.Module):
    def forward(self, x, y, z):
        t1 = x @ y
        t2 = torch.add(t1, z, alpha=-1)
        return t2


def build():
    torch.manual_seed(0)
    x = torch.randn((1, 3)).expand((1, 3))
    y = torch.randn((3, 3))
    z = torch.randn((1, 1))
    return Model(), (x, y, z)
