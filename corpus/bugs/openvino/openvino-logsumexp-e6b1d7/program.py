import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = torch.logsumexp(x, -1)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(-9, 0, (3,), dtype=torch.int32)
    return Model(), (x,)
