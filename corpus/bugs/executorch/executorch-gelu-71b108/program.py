import torch


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.m3 = torch.nn.GELU('tanh')

    def forward(self, x):
        t1 = self.m3(x)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randn((3, 3))
    return Model(), (x,)
