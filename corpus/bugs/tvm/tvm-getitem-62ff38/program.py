import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = x[..., -1]
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randn((1, 3, 3))
    return Model(), (x,)
