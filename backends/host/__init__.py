"""Where compilers run: their environments, their child processes, and the messages that reach them."""
