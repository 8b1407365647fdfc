"""What a model leans on, why it answers as it does, and whether new rows have drifted."""
