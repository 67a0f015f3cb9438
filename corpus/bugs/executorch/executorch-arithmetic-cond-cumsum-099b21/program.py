import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        t1 = torch.cond(x.sum() > 0, lambda v: v.cumsum(0), lambda v: v * v, (x,))
        t2 = torch.cond(y.sum() > 0, lambda v: v.square(), lambda v: v * 3, (y,))
        return t1, t2


def build():
    torch.manual_seed(0)
    x = torch.randn((3,))
    y = torch.randn((3, 3))
    return Model(), (x, y)
