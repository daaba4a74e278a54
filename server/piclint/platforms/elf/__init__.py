"""ELF, as GNU ld and lld link it."""
