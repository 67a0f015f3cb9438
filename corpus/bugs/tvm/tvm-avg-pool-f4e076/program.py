import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = F.avg_pool3d(x, (2, 2, 3), divisor_override=-2)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(-6, 7, (1, 1, 3, 3, 3), dtype=torch.float32)
    return Model(), (x,)
