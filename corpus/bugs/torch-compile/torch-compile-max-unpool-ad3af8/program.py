import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x, y):
        t1 = F.max_unpool2d(x, y, kernel_size=3)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.empty((2, 1, 2, 2)).uniform_(4.63, 8.95).permute((0, 3, 1, 2))
    y = torch.tensor([[[[7, 4]], [[8, 16]]], [[[0, 9]], [[6, 15]]]], dtype=torch.int64)
    return Model(), (x, y)
