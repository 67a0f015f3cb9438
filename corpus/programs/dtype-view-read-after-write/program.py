"""A value computed from a dtype view of the input sees a write that comes later in the program."""
import torch
REPORT = "https://github.com/pytorch/pytorch/issues/198101"
KIND = "value"
STAGE = "inductor"
def build():
    class Model(torch.nn.Module):
        def forward(self, x):
            halves = x.view(torch.int16) * 3
            halves.add_(1)
            x[1:3].fill_(9)
            return halves.view(torch.int32)
    torch.manual_seed(0)
    return Model(), (torch.randint(0, 50, (5, 4), dtype=torch.int32),)
