"""Reads objects, archives, packages and line tables. Nothing here judges what it reads."""
