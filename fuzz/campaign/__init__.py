"""A run: workers that generate, judge and minimize, and the coordinator that keeps the books."""
