"""From labelled records to a model, and how good it is."""
