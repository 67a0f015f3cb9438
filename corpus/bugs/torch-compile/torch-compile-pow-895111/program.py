import torch


class Model(torch.nn.Module):
    def forward(self, k, x):
        t1 = x ** k
        return t1


def build(k=2):
    torch.manual_seed(0)
    x = torch.randint(-6, 7, (3, 3, 3), dtype=torch.int64)
    return Model(), (k, x)


CALLS = [{}, {'k': 3}]
