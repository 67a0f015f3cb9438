import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        t1 = torch.full_like(x, y)
        t2 = torch.cumsum(t1, -3)
        return t2


def build():
    torch.manual_seed(0)
    x = torch.randint(-6, 7, (3, 3, 3), dtype=torch.float32)
    y = -3
    return Model(), (x, y)
