"""Inputs into shards, the journal, the ordered merge and the outputs. It knows no models."""
