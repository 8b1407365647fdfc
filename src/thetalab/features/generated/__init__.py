"""The course's "create new features", done by search: arithmetic on pairs, and target encodings."""
