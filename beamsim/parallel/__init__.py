"""Runs any function in several processes or on a cluster. It knows nothing of radio."""
