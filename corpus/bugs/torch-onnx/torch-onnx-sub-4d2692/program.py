import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        t1 = y - x
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(0, 3, (2,), dtype=torch.int64)
    y = 1.0
    return Model(), (x, y)
