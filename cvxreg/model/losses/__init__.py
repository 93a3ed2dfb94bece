"""One loss a file. `base` says what a loss provides."""
