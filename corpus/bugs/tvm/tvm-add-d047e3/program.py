import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = x + 1
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(0, 2, (3, 3), dtype=torch.bool)
    return Model(), (x,)
