import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = torch.prod(x, dtype=torch.float32)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(-6, 7, (3, 3, 3), dtype=torch.int64)
    return Model(), (x,)
