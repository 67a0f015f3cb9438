import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        t1 = torch.xlogy(x, y)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(1, 10, (3, 3, 1, 3), dtype=torch.float32).contiguous(memory_format=torch.channels_last)
    y = torch.randint(1, 10, (3, 3, 1, 3), dtype=torch.float32)
    return Model(), (x, y)
