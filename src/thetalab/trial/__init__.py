"""The steps of one trial, its result, and the cache of results."""
