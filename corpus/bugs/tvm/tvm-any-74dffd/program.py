import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = torch.any(x, (0, 1))
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randn((3, 3))
    return Model(), (x,)
