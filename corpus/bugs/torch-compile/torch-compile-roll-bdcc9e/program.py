import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        t1 = x.roll(y, 0)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(-17169263981, 17177303766, (3, 3, 3, 3), dtype=torch.float32).permute(0, 3, 1, 2)
    y = 0
    return Model(), (x, y)
