import torch


class Model(torch.nn.Module):
    def forward(self):
        t1 = torch.zeros((16, 8), dtype=torch.bool)
        t2 = t1[..., 1::2]
        t3, t4 = torch.min(t2, 1)
        return t3


def build():
    return Model(), ()
