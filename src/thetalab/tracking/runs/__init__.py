"""What is logged of a run, and reading it back."""
