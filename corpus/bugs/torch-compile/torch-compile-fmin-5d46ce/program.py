import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        t1 = torch.fmin(y, x)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(0, 2, (3, 3, 3), dtype=torch.float32)
    y = torch.randint(0, 2, (3, 3, 3), dtype=torch.float32).permute(0, 2, 1)
    return Model(), (x, y)
