"""A file per optimizer."""
