import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        t1 = x[..., :]
        y[..., :] = t1
        x.add_(1)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(-6, 7, (2, 2), dtype=torch.float32)
    y = torch.randint(-6, 7, (2, 2), dtype=torch.float32)
    return Model(), (x, y)
