import torch


class Model(torch.nn.Module):
    def forward(self, x, y, z):
        t1 = x.permute(0, 2, 1, 3)
        t2 = y.permute(0, 2, 1, 3)
        t3 = z.permute(0, 2, 1, 3)
        t4 = t2.transpose(-1, -2)
        t5 = t1 @ t4
        t6 = t5.softmax(-1)
        t7 = t6 @ t3
        return t7


def build():
    torch.manual_seed(0)
    x = torch.randint(1, 10, (2, 2, 2, 2), dtype=torch.float32)
    y = torch.randint(1, 10, (2, 2, 2, 2), dtype=torch.float32)
    z = torch.randint(1, 10, (2, 2, 2, 2), dtype=torch.float32)
    return Model(), (x, y, z)
