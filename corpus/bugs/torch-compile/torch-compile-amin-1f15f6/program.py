import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = torch.amin(x)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(4, 96, (3, 3, 3), dtype=torch.uint8)
    return Model(), (x,)
