import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1, t2 = x.split([1, 8], 2)
        t3 = torch.cat([t1, t2], 2)
        return t3


def build():
    torch.manual_seed(0)
    x = torch.randn((2, 3, 9), dtype=torch.float32)
    return Model(), (x,)
