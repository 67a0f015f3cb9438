import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = x.clamp(1)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(1, 10, (3, 3, 3), dtype=torch.int32)
    return Model(), (x,)
