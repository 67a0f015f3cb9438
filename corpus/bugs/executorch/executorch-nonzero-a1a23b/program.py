import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1, t2, t3 = torch.nonzero(x, as_tuple=True)
        return t3


def build():
    torch.manual_seed(0)
    x = torch.randn((3, 3, 1))
    return Model(), (x,)
