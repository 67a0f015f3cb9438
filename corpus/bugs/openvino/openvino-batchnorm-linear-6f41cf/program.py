import torch


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.m1 = torch.nn.Linear(2, 2)
        self.m3 = torch.nn.BatchNorm2d(2)
        self.m3.weight.data.normal_()
        self.m3.bias.data.normal_()
        self.m3.running_mean.normal_()
        self.m3.running_var.uniform_(0.5, 2)

    def forward(self, x):
        t1 = self.m1(x)
        t2 = self.m3(t1)
        return t2


def build():
    torch.manual_seed(0)
    x = torch.randint(-9, 0, (3, 2, 3, 2), dtype=torch.float32)
    return Model(), (x,)
