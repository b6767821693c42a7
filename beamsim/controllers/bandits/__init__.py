"""Bandit rules put to work on beams."""
