"""Parts that several controllers are built from."""
