import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = torch.nansum(x, (0, 2))
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(-17179869184, 17179869184, (2, 3, 3, 2), dtype=torch.int64)
    return Model(), (x,)
