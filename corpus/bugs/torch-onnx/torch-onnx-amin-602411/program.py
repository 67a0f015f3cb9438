import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = torch.amin(x)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(0, 2, (1, 3), dtype=torch.float32)
    return Model(), (x,)
