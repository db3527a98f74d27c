"""How scores are made and learned, and the model file."""
