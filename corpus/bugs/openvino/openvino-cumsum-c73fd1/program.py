import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = x.cumsum(0)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(-5, 8, (1, 3, 3, 3), dtype=torch.int32)
    return Model(), (x,)
