"""The networks of the `neural` kind."""
