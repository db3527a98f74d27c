"""What a kind of annotation is to the engine, and the tasks that need no plugin."""
