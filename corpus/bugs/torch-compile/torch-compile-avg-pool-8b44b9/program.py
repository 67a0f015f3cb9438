import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = F.avg_pool2d(x, (2, 2), (), (0,), False, True, -2)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randn((1, 1, 3, 3)).requires_grad_()
    return Model(), (x,)
