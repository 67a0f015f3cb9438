import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        t1 = torch.cat([x, y], 1)
        t2, t3 = t1.split([3, 3], 1)
        return t3


def build():
    torch.manual_seed(0)
    x = torch.randn((3, 3, 3))
    y = torch.randint(-1000, 1001, (3, 3, 3), dtype=torch.int32)
    return Model(), (x, y)
