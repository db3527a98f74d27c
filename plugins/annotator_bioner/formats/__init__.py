"""Formats of text and its entities."""
