"""Plays controllers through a source: the engine, the link stage and the scorer together."""
