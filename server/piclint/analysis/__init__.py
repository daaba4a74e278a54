"""The judge, and what a statement does."""
