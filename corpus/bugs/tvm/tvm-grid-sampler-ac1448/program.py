import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        t1 = torch.grid_sampler_2d(x, y, 0, 0, False)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(1, 10, (2, 3, 3, 3), dtype=torch.float32)
    y = torch.randint(-6, 7, (2, 3, 3, 2), dtype=torch.float32)
    return Model(), (x, y)
