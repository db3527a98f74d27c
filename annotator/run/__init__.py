"""Annotating in bulk: shards, workers and the ordered merge."""
