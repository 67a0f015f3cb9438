import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = x.unfold(-1, 1, 2)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randn((3, 3))
    return Model(), (x,)
