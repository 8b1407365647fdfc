"""Errors, files, hashing, memory and messages, on which every other package stands."""
