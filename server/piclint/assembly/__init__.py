"""Template text to instructions: operands, directives, sections and assembler macros."""
