"""One adapter for each compiler, and the child processes that the compilers live in."""
