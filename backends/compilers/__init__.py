"""One folder for each compiler.

`__init__.py` describes the compiler as `BACKEND`. `runner.py` calls it in the child process, and is
copied into every repro. `tools.py` also runs in the child process, but stays out of repros.
"""
