import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        t1 = x / y
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(-6, 7, (1,), dtype=torch.int64)
    y = torch.randint(1, 10, (1,), dtype=torch.int64)
    return Model(), (x, y)
