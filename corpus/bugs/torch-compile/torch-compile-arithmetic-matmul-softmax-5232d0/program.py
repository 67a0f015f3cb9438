import torch


class Model(torch.nn.Module):
    def forward(self, x, y, z):
        t1 = y.transpose(-2, -1)
        t2 = x @ t1
        t3 = t2 / 3.0
        t4 = t3.softmax(-2)
        t5 = t4 @ z
        return t5


def build():
    torch.manual_seed(0)
    x = torch.randn((2, 2, 3, 2))
    y = torch.randn((2, 2, 3, 2))
    z = torch.randn((2, 2, 3, 2))
    return Model(), (x, y, z)
