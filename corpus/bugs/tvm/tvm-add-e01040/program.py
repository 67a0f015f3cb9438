import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        t1 = torch.add(x, y, alpha=0)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(-11, 17, (2, 2), dtype=torch.float32)
    y = torch.randint(1, 18, (2, 1), dtype=torch.float32)
    return Model(), (x, y)
