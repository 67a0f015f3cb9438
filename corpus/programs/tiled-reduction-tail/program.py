"""The tail of a tiled reduction is stored at full vector width, which corrupts the heap and can abort the process."""
import torch
REPORT = "https://github.com/pytorch/pytorch/issues/196681"
KIND = "error"
STAGE = "inductor"
def build():
    class Model(torch.nn.Module):
        def forward(self, x):
            t = x * x.erf()
            left = torch.nn.functional.pad(t, (0, 0, 0, 0, 0, 26), value=0.25)
            right = torch.nn.functional.pad(t.permute(3, 2, 1, 0), (0, 0, 0, 26), value=0.25)
            return left @ right
    torch.manual_seed(0)
    return Model(), (torch.randn(1, 8, 34, 34).contiguous(memory_format=torch.channels_last),)
