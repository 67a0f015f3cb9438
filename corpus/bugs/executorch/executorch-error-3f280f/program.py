import torch


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.m6 = torch.nn.Linear(3, 17)
        self.m8 = torch.nn.BatchNorm1d(2)
        self.m8.weight.data.normal_()
        self.m8.bias.data.normal_()
        self.m8.running_mean.normal_()
        self.m8.running_var.uniform_(0.5, 2)

    def forward(self, x):
        t1 = self.m6(x)
        t2 = self.m8(t1)
        return t2


def build():
    torch.manual_seed(0)
    x = torch.randn((1, 2, 3))
    return Model(), (x,)
