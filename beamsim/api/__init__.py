"""The public functions: each command is a thin call to one of them."""
