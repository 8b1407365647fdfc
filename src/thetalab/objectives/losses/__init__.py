"""A file per loss. Each defines `LOSS`."""
