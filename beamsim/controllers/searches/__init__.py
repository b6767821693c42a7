"""Searches and trackers that choose their probes by a plan or by the readings so far."""
