import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = F.channel_shuffle(x, 2)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(-9, 0, (1, 2, 3, 3), dtype=torch.float32)
    return Model(), (x,)
