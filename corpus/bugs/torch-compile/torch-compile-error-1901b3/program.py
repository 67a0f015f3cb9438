import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = x.sign()
        t2 = torch.amin(t1)
        return t2


def build():
    torch.manual_seed(0)
    x = torch.randint(0, 16513, (3,), dtype=torch.int16)
    return Model(), (x,)
