import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = F.max_pool3d(x, (2, 3, 3), padding=1)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randn((2, 3, 3, 3, 3))
    return Model(), (x,)
