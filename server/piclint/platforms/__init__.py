"""The object formats: what a linker accepts, and what a compiler predefines."""
