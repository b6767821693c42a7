"""Plots, tables, findings in words, and the report's page. Start at `overview.py`."""
