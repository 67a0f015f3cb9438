"""Known bugs: their file, `accept`, and what they mean for a run."""
