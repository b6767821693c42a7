"""A particle filter over one lobe on a line of beams. `filter.py` is the way in."""
