"""A trained model with all that it needs to answer raw rows."""
