"""Grammar files: reading, compiling to states and arcs, and drawing."""
