import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x, y, z):
        t1 = F.margin_ranking_loss(x, y, z)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(0, 2, (3,), dtype=torch.int32)
    y = torch.randint(-6, 7, (3,), dtype=torch.int32)
    z = torch.randint(1, 10, (3,), dtype=torch.int32)
    return Model(), (x, y, z)
