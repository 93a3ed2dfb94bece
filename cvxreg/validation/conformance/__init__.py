"""A suite of generated problems, and the means to run a solver through it."""
