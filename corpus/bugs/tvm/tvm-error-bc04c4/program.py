import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        t1 = x.clone()
        t1[:, :, y] = -1.5
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(-9, 0, (2, 3, 3), dtype=torch.float32)
    y = torch.randperm(3)[:3]
    return Model(), (x, y)
