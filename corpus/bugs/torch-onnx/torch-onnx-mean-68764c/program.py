import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = torch.mean(x, 1, dtype=torch.float32)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(0, 2, (3, 3, 3, 3), dtype=torch.bool)
    return Model(), (x,)
