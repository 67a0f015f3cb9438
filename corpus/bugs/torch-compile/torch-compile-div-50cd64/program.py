import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = 0 / x
        return t1


def build():
    torch.manual_seed(0)
    x = torch.tensor([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16], dtype=torch.float32)
    return Model(), (x,)
