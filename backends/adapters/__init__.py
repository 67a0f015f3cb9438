"""One module for each compiler or family of them. Each has a list named `BACKENDS`."""
