"""Speed and memory, measured through the public interfaces as ratios from one run."""
