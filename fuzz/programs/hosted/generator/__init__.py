"""Make a program from random bytes. Each statement runs in eager mode as it is added."""
