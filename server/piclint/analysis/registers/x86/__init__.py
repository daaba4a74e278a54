"""x86 has idioms of its own: for the stack, for fetching the PC, and for parts of registers."""
