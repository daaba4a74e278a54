"""Free Pascal's asm blocks."""
