"""One regularizer a file. `base` says what a regularizer provides."""
