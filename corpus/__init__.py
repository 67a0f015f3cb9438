"""Graphs, cases and findings, their files on disk, and the bundled regression cases."""
