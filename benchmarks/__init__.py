"""Timings against other tools, run by `make bench`."""
