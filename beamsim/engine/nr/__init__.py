"""The NR beam procedure. Each mechanism has a file, and `cell.py` hands it what it uses."""
