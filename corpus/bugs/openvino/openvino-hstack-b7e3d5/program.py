import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = torch.hstack((x, x, x))
        return t1


def build():
    torch.manual_seed(0)
    x = torch.empty((3,)).uniform_(-8.48, -1.77)
    return Model(), (x,)
