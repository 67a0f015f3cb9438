import torch


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = x[:6]
        torch._dynamo.graph_break()
        x.add_(1)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randint(-17169263981, 17172301125, (3, 3, 2, 3), dtype=torch.float32)
    return Model(), (x,)
