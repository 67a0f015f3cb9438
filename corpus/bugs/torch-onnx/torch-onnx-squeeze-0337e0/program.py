import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = x.squeeze(-1)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(1, 10, (1, 3, 3), dtype=torch.float32)
    return Model(), (x,)
