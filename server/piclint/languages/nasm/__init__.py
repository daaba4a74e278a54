"""NASM: its preprocessor, and its lines to a listing."""
