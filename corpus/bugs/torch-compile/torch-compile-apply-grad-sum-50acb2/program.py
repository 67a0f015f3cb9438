import torch


class Function10(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(v):
        return v.clone()

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(inputs[0])

    @staticmethod
    def backward(ctx, gradient):
        return gradient * ctx.saved_tensors[0]


class Model(torch.nn.Module):
    def forward(self, x):
        t1 = torch.func.grad(lambda v: Function10.apply(v).sum())(x)
        return t1


def build():
    torch.manual_seed(0)
    x = torch.randn((2, 2, 1, 3))
    return Model(), (x,)
