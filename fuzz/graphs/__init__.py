"""Queries and edits on graphs that every later stage shares."""
