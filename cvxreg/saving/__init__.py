"""Keep a solution in a file, read it back, and prove it again."""
