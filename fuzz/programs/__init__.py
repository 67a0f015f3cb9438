"""PyTorch programs: their outline, and the process that generates and judges them.

The child process loads this folder under another name and without the rest of the project. So `outline`,
`syntax` and everything in `hosted` use relative imports, and need only the standard library, NumPy and torch.
"""
