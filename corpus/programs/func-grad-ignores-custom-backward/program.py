"""Under torch.func.grad the backward of a custom function is ignored and its forward is differentiated instead."""
import torch
REPORT = "https://github.com/pytorch/pytorch/issues/193279"
KIND = "gradient"
STAGE = "dynamo"
class StraightThrough(torch.autograd.Function):
    @staticmethod
    def forward(t):
        return t.round()
    @staticmethod
    def setup_context(ctx, inputs, output):
        pass
    @staticmethod
    def backward(ctx, g):
        return g
def build():
    class Model(torch.nn.Module):
        def forward(self, x):
            return torch.func.grad(lambda t: (StraightThrough.apply(t) * t).sum())(x)
    torch.manual_seed(0)
    return Model(), (torch.randn(5) * 3,)
