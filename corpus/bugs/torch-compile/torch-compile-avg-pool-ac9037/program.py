import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = F.avg_pool2d(x, 3, ceil_mode=True)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randn((2, 3, 4, 3)).requires_grad_()
    return Model(), (x,)
