import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        t1 = torch.copysign(x, y)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(-6, 7, (3, 3), dtype=torch.float32).mT
    y = torch.randint(-6, 7, (3, 3), dtype=torch.float32)
    return Model(), (x, y)
