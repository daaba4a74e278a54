"""`--fix`: applies fixes in memory, checks the result, and saves it."""
