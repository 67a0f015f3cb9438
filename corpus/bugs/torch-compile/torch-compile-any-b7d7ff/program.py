import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = torch.any(x, -1)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(1, 10, (2, 3, 3), dtype=torch.uint8)
    return Model(), (x,)
