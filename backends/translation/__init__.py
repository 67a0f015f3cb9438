"""What the translations of a graph into Python share, whether they call PyTorch or JAX."""
