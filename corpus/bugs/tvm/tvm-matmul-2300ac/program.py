import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        t1 = x @ y
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(-6, 7, (2, 3, 3), dtype=torch.int32)
    y = torch.randint(1, 10, (3, 3), dtype=torch.int32)
    return Model(), (x, y)
