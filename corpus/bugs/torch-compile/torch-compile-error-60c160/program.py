import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        y.add_(1)
        t1 = x.permute((1, 0))
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(0, 2, (3, 8), dtype=torch.float32).mT
    y = x[0:, 1::2]
    return Model(), (x, y)
