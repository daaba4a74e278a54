"""Measures the 32-bit fields of x86-64 files against the 2 GiB barrier."""
