import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1, t2 = torch.sort(x, 0)
        t1.add_(1)
        t3 = t1[58:, 1::2]
        return t3


def build():
    torch.manual_seed(0)
    x = torch.randint(-6, 7, (3, 130), dtype=torch.float32).mT
    return Model(), (x,)
