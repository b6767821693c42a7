"""Reads files from others safely, and writes files without ever damaging one."""
