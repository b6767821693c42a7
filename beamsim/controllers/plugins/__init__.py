"""Users' own controller classes."""
