"""A user's own model: load it, judge it in stretches, reduce it, and find the release that broke it."""
