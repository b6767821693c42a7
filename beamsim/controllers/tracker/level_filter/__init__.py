"""A Kalman filter over the levels of all beams. `filter.py` is the way in."""
