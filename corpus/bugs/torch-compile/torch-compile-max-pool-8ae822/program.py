import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = F.max_pool1d(x, kernel_size=3)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(-6, 7, (1, 6, 2), dtype=torch.float32).mT
    return Model(), (x,)
