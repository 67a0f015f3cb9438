import torch


class Model(torch.nn.Module):
    def forward(self, x, y, z):
        t1 = z.permute([0, 2, 1])
        t2 = torch.cat([t1, y, x], 2)
        return t2


def build():
    torch.manual_seed(0)
    x = torch.randn((3, 2, 3))
    y = torch.randint(1, 10, (3, 2, 3), dtype=torch.int32)
    z = torch.randint(0, 4, (3, 3, 2), dtype=torch.float32)
    return Model(), (x, y, z)
