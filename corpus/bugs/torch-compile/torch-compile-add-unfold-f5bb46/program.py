import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = x.unfold(-3, 1, 3)
        t1.add_(1)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(-6, 7, (3, 1, 3), dtype=torch.float32)
    return Model(), (x,)
