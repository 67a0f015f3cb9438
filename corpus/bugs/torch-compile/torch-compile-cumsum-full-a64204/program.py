import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = torch.full_like(x, -2)
        t2 = torch.cumsum(t1, -2, dtype=torch.int32)
        return t2


def build():
    torch.manual_seed(0)
    x = torch.randn((3, 3))
    return Model(), (x,)
