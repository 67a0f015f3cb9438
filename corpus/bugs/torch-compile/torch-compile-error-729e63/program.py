import torch


class Model(torch.nn.Module):
    def forward(self, x0, x1, x2, x3, x4):
        t1 = x1.transpose(-2, -1)
        t2 = x0 @ t1
        t3 = t2 / x4
        t4 = t3 + x3
        t5 = t4.softmax(-1)
        t6 = t5 @ x2
        return t6


def build():
    torch.manual_seed(0)
    x0 = torch.randn((2, 3, 3, 3))
    x1 = torch.randn((2, 3, 3, 3))
    x2 = torch.randn((2, 3, 3, 3))
    x3 = torch.randn((3,))
    x4 = torch.randint(1, 5, (), dtype=torch.float32)
    return Model(), (x0, x1, x2, x3, x4)
