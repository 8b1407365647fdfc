"""Knowing a row again, as a copy or as one that a model was trained on."""
