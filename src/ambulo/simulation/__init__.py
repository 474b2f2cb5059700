"""A simulated walker. It tests plumbing and speed, and is never evidence of accuracy."""
