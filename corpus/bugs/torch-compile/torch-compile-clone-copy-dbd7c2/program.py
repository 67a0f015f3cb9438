import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        t1 = x.clone()
        t1[1:-1, :1] = y
        x.copy_(x)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(1, 10, (257, 3), dtype=torch.float32)
    y = torch.randint(4, 101, (255, 1), dtype=torch.float32)
    return Model(), (x, y)
