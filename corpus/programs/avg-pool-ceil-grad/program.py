"""The gradient of average pooling with ceil_mode divides an overhanging window by the full kernel size."""
import torch
REPORT = "https://github.com/pytorch/pytorch/issues/198119"
KIND = "gradient"
STAGE = "inductor"
def build():
    class Model(torch.nn.Module):
        def forward(self, x):
            return torch.nn.functional.avg_pool2d(x, 3, 3, ceil_mode=True)
    torch.manual_seed(0)
    return Model(), (torch.randn(1, 2, 7, 8, requires_grad=True),)
