import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = x.size(0)
        t2 = t1 * 1.5
        t3 = t2 % 3
        return t3


def build():
    torch.manual_seed(0)
    x = torch.randint(1, 101, (3, 3, 3), dtype=torch.float32)
    return Model(), (x,)
