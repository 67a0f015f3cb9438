import torch


class Model(torch.nn.Module):
    def forward(self, x):
        x[:-3] += False
        return


def build():
    torch.manual_seed(0)
    x = torch.randint(0, 2, (16, 16), dtype=torch.bool)
    return Model(), (x,)
