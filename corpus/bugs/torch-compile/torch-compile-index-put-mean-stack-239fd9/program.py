import torch


class Model(torch.nn.Module):
    def forward(self, x0, x1, x2, x3):
        t1 = torch.mean(x0, 1)
        t2 = torch.stack([x1, t1], 0)
        t1[x2] = x3
        return t2, t1


def build():
    torch.manual_seed(0)
    x0 = torch.randint(1, 10, (3, 3), dtype=torch.float32)
    x1 = torch.randint(-5, 4, (3,), dtype=torch.float32)
    x2 = torch.randperm(3)[:3]
    x3 = torch.empty((3,), dtype=torch.float32).uniform_(3.88, 6.62)
    return Model(), (x0, x1, x2, x3)
