import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        t1 = x[..., 1::2]
        t2 = y.size(1)
        return t1


def build(n=12):
    torch.manual_seed(0)
    x = torch.randint(-6, 7, (9, 9, n), dtype=torch.float32)
    y = x[0:, -5]
    return Model(), (x, y)


CALLS = [{}, {'n': 15}]
