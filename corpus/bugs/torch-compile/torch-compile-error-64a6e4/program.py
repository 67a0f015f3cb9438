import torch


class Model(torch.nn.Module):
    def forward(self, x, y, z):
        t1 = torch.cond(x.sum() > 0, lambda v: v.exp(), lambda v: v * 3, (x,))
        z[..., 2:] = y
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randn((3, 3, 3, 17), dtype=torch.float32)
    y = torch.randn((3, 3, 3, 15), dtype=torch.float32)
    z = torch.randn((3, 3, 3, 17), dtype=torch.float32)
    return Model(), (x, y, z)
