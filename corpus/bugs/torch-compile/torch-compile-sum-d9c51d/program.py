import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = torch.sum(x, dtype=torch.int8)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(-128, 128, (3, 1, 3, 3), dtype=torch.int8)
    return Model(), (x,)
