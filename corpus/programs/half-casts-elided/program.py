"""Not a bug: by default a fused kernel skips the rounding of float16 intermediates, which is more accurate than eager mode."""
import torch
REPORT = "https://github.com/pytorch/pytorch/issues/183761"
KIND = "not-a-bug"
STAGE = "inductor"
def build():
    class Model(torch.nn.Module):
        def forward(self, x, y):
            return (x.half() + y.half()).float() - x
    torch.manual_seed(0)
    return Model(), (torch.randn(40) * 100, torch.randn(40))
