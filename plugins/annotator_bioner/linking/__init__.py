"""From a mention to its identifier."""
