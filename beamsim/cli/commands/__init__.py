"""One module a command, listed in `cli/__init__.py`.

Import the API inside `command`, so that `--help` stays quick.
"""
