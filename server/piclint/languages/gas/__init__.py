"""Files for the GNU assembler."""
