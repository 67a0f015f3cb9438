import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = x.clone()
        t1.cumsum_(0)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randn((3, 3, 3), dtype=torch.float32).mT
    return Model(), (x,)
