"""Source text to asm statements and symbols, one package for each language."""
