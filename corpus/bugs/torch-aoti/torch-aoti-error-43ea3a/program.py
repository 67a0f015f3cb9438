import torch


class Model(torch.nn.Module):
    def forward(self):
        t1 = torch.arange(5)
        t1.logical_not_()
        return t1


def build():
    return Model(), ()
