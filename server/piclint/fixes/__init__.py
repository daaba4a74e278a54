"""The repairs: one file for each strategy, and in `editing/` the means that they share."""
