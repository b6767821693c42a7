"""A scenario: all the settings of a run, and how they are loaded and stored."""
