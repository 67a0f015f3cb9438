import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        t1 = torch.cat([x, y], 1)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randn((3, 3, 3))
    y = torch.randint(0, 2, (3, 3, 3), dtype=torch.bool)
    return Model(), (x, y)
