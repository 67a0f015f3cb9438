import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        t1 = x[y]
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randn((7, 3))
    y = torch.randint(-7, 7, (3,), dtype=torch.int64)
    return Model(), (x, y)
