"""Not a bug: 2**63 does not fit in int64, so its cast is undefined."""
import torch
REPORT = "https://github.com/pytorch/pytorch/issues/151510"
KIND = "not-a-bug"
STAGE = "inductor"
def build():
    class Model(torch.nn.Module):
        def forward(self, x):
            return x.nan_to_num(posinf=2.0**63).long()
    torch.manual_seed(0)
    return Model(), (torch.tensor([float("inf")]),)
