"""Each guarantee of `beamsim.learning`, measured. `measure.py` is the way in."""
