import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = torch.all(x, (0, 2))
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(0, 5, (3, 3, 3), dtype=torch.float32)
    return Model(), (x,)
