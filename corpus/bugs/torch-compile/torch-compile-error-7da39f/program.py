import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        t1 = y % 10
        t2 = t1 - 10
        t3 = x * t2
        return t3


def build():
    torch.manual_seed(0)
    x = torch.randint(-6, 7, (3, 3, 3, 1), dtype=torch.float32)
    y = 4.5
    return Model(), (x, y)
