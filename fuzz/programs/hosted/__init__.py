"""The code that runs beside PyTorch, in the child process. `requests` is its way in."""
