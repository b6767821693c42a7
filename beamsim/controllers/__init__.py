"""Controllers: the policies that choose which beams to probe, and which to serve."""
