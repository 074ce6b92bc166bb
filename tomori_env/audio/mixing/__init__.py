"""The mixer's parts: a project becomes a graph of buffers, and what is not cached is computed."""
