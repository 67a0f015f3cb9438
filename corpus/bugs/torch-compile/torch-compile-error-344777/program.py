import torch


class Model(torch.nn.Module):
    def forward(self, x0, x1, x2, x3):
        t1 = x1.transpose(-2, -1)
        t2 = x0 @ t1
        t3 = t2 / 2
        t4 = t3 + x3
        t5 = t4.softmax(-1)
        t6 = t5 @ x2
        return t6


def build():
    torch.manual_seed(0)
    x0 = torch.randint(-6, 7, (1, 3, 3, 3), dtype=torch.float32)
    x1 = torch.randint(1, 10, (1, 3, 3, 3), dtype=torch.float32)
    x2 = torch.randint(-6, 7, (1, 3, 3, 3), dtype=torch.float32)
    x3 = torch.randint(-6, 0, (3,), dtype=torch.float32)
    return Model(), (x0, x1, x2, x3)
