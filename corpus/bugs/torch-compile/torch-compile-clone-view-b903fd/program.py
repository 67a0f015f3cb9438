import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = x.clone()
        t2 = t1[2:]
        t3 = t2.clone()
        return t3


def build():
    torch.manual_seed(0)
    x = torch.randint(1, 101, (3, 3), dtype=torch.int32)
    return Model(), (x,)
