"""Measured and ray-traced data: reading it, playing it, and the project's own trace file."""
