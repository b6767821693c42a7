"""Channel models and traces, each of which opens as a source of Blocks."""
