"""The code that calls each compiler. It runs in the child, and is copied into every repro."""
