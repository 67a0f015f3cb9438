"""A returned view of an input that aliases a mutated input is rebuilt without its storage offset."""
import torch
REPORT = "https://github.com/pytorch/pytorch/issues/198095"
KIND = "value"
STAGE = "aot"
def build():
    class Model(torch.nn.Module):
        def forward(self, whole, tail):
            whole.mul_(2)
            return tail[1]
    torch.manual_seed(0)
    whole = torch.randn(5, 3)
    return Model(), (whole, whole[2:])
