import torch


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.m1 = torch.nn.BatchNorm1d(3)
        self.m1.weight.data.normal_()
        self.m1.bias.data.normal_()
        self.m1.running_mean.normal_()
        self.m1.running_var.uniform_(0.5, 2)

    def forward(self, x):
        t1 = self.m1(x)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randn((1, 3, 3)).mT
    return Model(), (x,)
