"""One folder for each compiler.

Its `__init__.py` describes it as `BACKEND`. Its `runner.py` calls the compiler in the child process, and is
copied into every repro. Its `tools.py` also runs in the child, but stays out of repros.
"""
