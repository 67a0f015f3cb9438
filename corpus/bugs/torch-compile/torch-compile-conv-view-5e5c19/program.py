import torch


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.m6 = torch.nn.Conv2d(3, 8, 2)

    def forward(self, x):
        t1 = self.m6(x)
        t2, t3 = t1.chunk(2, 1)
        return t3


def build():
    torch.manual_seed(0)
    x = torch.randint(1, 10, (2, 3, 3, 3), dtype=torch.float32)
    return Model(), (x,)
