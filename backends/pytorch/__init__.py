"""Translate a case to the source of an `nn.Module`. Only the runner for users' modules imports PyTorch."""
