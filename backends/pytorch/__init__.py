"""From a case to the source of an `nn.Module`. Nothing here imports PyTorch."""
