import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = F.avg_pool3d(x, (2, 3, 4), padding=(0, 1, 2), ceil_mode=True)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randn((1, 2, 5, 5, 5))
    return Model(), (x,)
