"""The kinds of `[codebook]`: their keys, and the files that they read."""
