"""Where the asm is, and the variants in which it is built."""
