import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        t1 = x >= 0
        t1.add_(y)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(1, 10, (3, 3, 1, 2), dtype=torch.float32)
    y = torch.randint(0, 2, (2,), dtype=torch.bool)
    return Model(), (x, y)
