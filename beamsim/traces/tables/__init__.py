"""Text tables: how they are delimited, and what each column holds."""
