"""How an edit to a template or an operand list becomes an edit to source text, through any macros."""
