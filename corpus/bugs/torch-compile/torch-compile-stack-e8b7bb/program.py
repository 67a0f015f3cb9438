import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = torch.stack([x], -3)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randn((1, 2, 3, 3)).permute(0, 1, 3, 2)
    return Model(), (x,)
