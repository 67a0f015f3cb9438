import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        t1 = torch.diagonal_scatter(x, y, 2)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randn((10, 10))
    y = torch.randn((8,))
    return Model(), (x, y)
