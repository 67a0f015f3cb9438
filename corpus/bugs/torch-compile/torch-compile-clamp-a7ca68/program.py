import torch


class Model(torch.nn.Module):
    def forward(self, k, x):
        t1 = x.clamp(max=k)
        return t1


def build(k=3):
    torch.manual_seed(0)
    x = torch.randint(0, 2, (2, 3, 3), dtype=torch.bool)
    return Model(), (k, x)


CALLS = [{}, {'k': 6}]
