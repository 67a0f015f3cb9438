import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = x.clone()
        t2 = t1.unfold(-3, 3, 1)
        return t2


def build():
    torch.manual_seed(0)
    x = torch.randint(-6, 7, (4, 3, 3), dtype=torch.float32).requires_grad_()
    return Model(), (x,)
