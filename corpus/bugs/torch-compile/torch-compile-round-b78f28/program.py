import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = round(x, -1)
        return t1


def build():
    torch.manual_seed(0)
    x = 4
    return Model(), (x,)
