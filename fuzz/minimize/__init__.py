"""Shrink a failing case to something that a person can check by eye."""
