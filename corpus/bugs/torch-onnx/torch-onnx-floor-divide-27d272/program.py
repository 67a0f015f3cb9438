import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = 1 // x
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(1, 2, (1,), dtype=torch.int64)
    return Model(), (x,)
