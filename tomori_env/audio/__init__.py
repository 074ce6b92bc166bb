"""Media loading, effect kernels, the mixer and measurements."""
