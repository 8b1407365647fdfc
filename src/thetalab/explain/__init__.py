"""What a model leans on, and why it predicts what it does."""
