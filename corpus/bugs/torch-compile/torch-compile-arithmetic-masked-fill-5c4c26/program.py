import torch


class Model(torch.nn.Module):
    def forward(self, x, y, z):
        t1 = y.masked_fill(z, 2)
        torch.sub(y, x, out=t1)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randn((1, 3, 3, 2), dtype=torch.float32)
    y = torch.randn((1, 2, 3, 3), dtype=torch.float32).permute(0, 2, 3, 1)
    z = torch.randint(0, 2, (1, 3, 3, 2), dtype=torch.bool)
    return Model(), (x, y, z)
