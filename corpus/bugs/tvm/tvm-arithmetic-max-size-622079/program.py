import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = x.size(-1)
        t2 = max(t1, 10)
        t3 = t2 / 2
        t4 = x - t3
        return t4


def build():
    torch.manual_seed(0)
    x = torch.randint(-6, 7, (3,), dtype=torch.int64)
    return Model(), (x,)
