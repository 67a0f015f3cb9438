"""Turn a graph into the JAX source that a person would write."""
