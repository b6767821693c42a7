"""A Kalman filter over the direction of the strongest path. `filter.py` is the way in."""
