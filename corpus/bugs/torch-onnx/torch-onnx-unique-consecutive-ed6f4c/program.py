import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1, t2 = torch.unique_consecutive(x, return_inverse=True)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(0, 2, (), dtype=torch.int32)
    return Model(), (x,)
