"""What each stock effect does to its input pins, as nodes of the mixer's graph."""
