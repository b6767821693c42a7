"""The output of ray tracers."""
