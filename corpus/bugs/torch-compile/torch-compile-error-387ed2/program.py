import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x, y):
        t1 = min(y, 2)
        t2 = F.pad(x, (0, t1))
        return t2


def build(n=26):
    torch.manual_seed(0)
    x = torch.randint(-1000, 1001, (3, n, n), dtype=torch.float32)
    y = 9.75
    return Model(), (x, y)
