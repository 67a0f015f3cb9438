import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = F.interpolate(x, scale_factor=1.25)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randn((1, 2, 3, 3), dtype=torch.float32)
    return Model(), (x,)
