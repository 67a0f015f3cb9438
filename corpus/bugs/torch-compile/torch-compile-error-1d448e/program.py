import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x, y):
        t1 = x + 1
        t2 = F.pad(t1, (0, -2, 0, 0))
        t3 = t2 @ y
        return t3


def build():
    torch.manual_seed(0)
    x = torch.randn((6, 8), dtype=torch.float32)
    y = torch.randn((6, 3), dtype=torch.float32)
    return Model(), (x, y)
