"""What happens to a record: its models in order, constraints, steps and the result."""
