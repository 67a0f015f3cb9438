import torch


class Model(torch.nn.Module):
    def forward(self):
        t1 = torch.full((4, 6), 2)
        t2 = t1[1:-1, -5]
        t2.copy_(True)
        return t2


def build():
    return Model(), ()
