import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = x.unfold(1, 3, 3)
        t2 = t1.clone()
        t1.add_(1)
        t3 = torch.ones_like(t2)
        t4 = t2 * t3
        return t4


def build():
    torch.manual_seed(0)
    x = torch.randint(-9, 0, (3, 3), dtype=torch.float32)
    return Model(), (x,)
