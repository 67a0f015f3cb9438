import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = torch.logsumexp(x, (0,), True)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(0, 2, (), dtype=torch.float32)
    return Model(), (x,)
