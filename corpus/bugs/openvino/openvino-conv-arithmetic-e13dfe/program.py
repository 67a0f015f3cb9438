import torch


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.m1 = torch.nn.Conv3d(3, 3, 2)
        self.m3 = torch.nn.Buffer(torch.rand([1, 3, 1, 1, 1]))

    def forward(self, x):
        t1 = self.m1(x)
        t2 = torch.div(self.m3, t1)
        return t2


def build():
    torch.manual_seed(0)
    x = torch.randn((1, 3, 3, 3, 3))
    return Model(), (x,)
