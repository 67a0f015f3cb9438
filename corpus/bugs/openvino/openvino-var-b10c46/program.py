import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = torch.var(x)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(-6, 7, (2, 3), dtype=torch.float32)
    return Model(), (x,)
